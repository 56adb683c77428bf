<tool id="domsieve_rocn" name="Compare search methods" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>by ROCn against a gold standard (domsieve)</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <edam_operations>
        <edam_operation>operation_2428</edam_operation>
    </edam_operations>
    <expand macro="requirements"/>
    <command detect_errors="exit_code"><![CDATA[
        $give('--truth', $truth)
        $give('--queries', $queries)
        $give('--database', $database)
        @DOMSIEVE@ rocn @RUN_OPTIONS@
        --manifest '$manifest'
        #for $name in str($level).split(',')
            --level $name
        #end for
        #for $number in str($n).replace(',', ' ').split()
            -n $number
        #end for
        --query-set $reading.query_set
        --truth-format $reading.truth_format
        #if $reading.columns
            --columns='$reading.columns'
        #end if
        #if str($reading.round)
            --round $reading.round
        #end if
        --rank-by $reading.rank_by
        --weighting $advanced.weighting
        $advanced.exceptions
        --bootstrap $advanced.bootstrap
        --seed $advanced.seed
        $figures
    ]]></command>
    <configfiles>
        <configfile name="manifest">@RUNS_MANIFEST@</configfile>
    </configfiles>
    <inputs>
        <expand macro="datasets_or_collection" format="@TABLES@" label="Hits of each method"
                help="One dataset for each program or setting, all from the same queries. A method is named after its dataset; rename the datasets for shorter labels in the figures."/>
        <param argument="--truth" type="data" format="@TABLES@,@FASTA@" label="Gold standard"
               help="A table of protein and class or family, SCOPe's dir.cla, an ASTRAL FASTA, CATH's domain list, or a list of related pairs."/>
        <param argument="--queries" type="data" format="@TABLES@,@FASTA@" optional="true" label="Queries, if you searched with only some of its proteins"
               help="Their FASTA, or one identifier a line. Then a query that found nothing still counts."/>
        <param argument="--database" type="data" format="@TABLES@,@FASTA@" optional="true" label="Searched proteins, if the database held only some of its proteins"
               help="Their FASTA, or one identifier per line. Relatives that were not in the database are then not counted as missed."/>
        <param argument="--level" type="select" multiple="true" optional="false" label="Which pairs should be found?"
               help="Flat families and lists of pairs have only the first.">
            <option value="homolog" selected="true">All homologues (same superfamily)</option>
            <option value="family">Close ones (same family)</option>
            <option value="superfamily">Remote ones (same superfamily, other family)</option>
            <option value="fold">Same fold, other superfamily</option>
        </param>
        <param argument="--n" type="text" value="50" optional="false" label="False positives to allow (the n of ROCn)"
               help="Over all queries together. For several, write 50 1000.">
            <validator type="regex" message="Give whole numbers above 0, separated by spaces">^ *[1-9]\d*(( +|, +)[1-9]\d*)* *$</validator>
        </param>
        <expand macro="figures_switch"/>
        <section name="reading" title="How to read the input" expanded="false">
            <param argument="--truth-format" type="select" label="The gold standard gives" help="Choose one only if an error asks you to.">
                <option value="auto" selected="true">Tell it from the content</option>
                <option value="scop">SCOP classes</option>
                <option value="cath">CATH classes</option>
                <option value="ecod">ECOD classes</option>
                <option value="labels">A family label for each protein</option>
                <option value="pairs">Pairs of related proteins</option>
            </param>
            <param argument="--query-set" type="select" label="Without a list, the queries are">
                <option value="auto" selected="true">Whichever of these the hits suggest</option>
                <option value="all">All proteins of the gold standard</option>
                <option value="seen">Those that are a query in any method's hits</option>
            </param>
            <expand macro="columns"/>
            <param argument="--round" type="integer" optional="true" min="1" label="Round of PSI-BLAST to score" help="Leave it empty for the last."/>
            <param argument="--rank-by" type="select" label="Rank the hits by">
                <option value="auto" selected="true">E-value, or score where there is none</option>
                <option value="evalue">E-value</option>
                <option value="score">Score</option>
            </param>
        </section>
        <section name="advanced" title="Advanced options" expanded="false">
            <param argument="--weighting" type="select" label="Give equal weight to" help="With pairs, the few largest superfamilies decide most of the score.">
                <option value="pairs" selected="true">Every true pair</option>
                <option value="queries">Every query</option>
                <option value="superfamilies">Every superfamily</option>
            </param>
            <param argument="--exceptions" type="boolean" truevalue="--exceptions" falsevalue="" checked="false"
                   label="Do not count pairs of Rossmann-like folds, or of beta-propellers, as false" help="SCOP keeps them apart, but they are probably related."/>
            <param argument="--bootstrap" type="integer" value="1000" min="20" label="Bootstrap samples"/>
            <expand macro="seed" of="bootstrap"/>
        </section>
    </inputs>
    <outputs>
        <expand macro="pdf_output"/>
        <expand macro="figure_output" name="calibration" label="reported against observed E-values"/>
        <expand macro="figure_output" name="coverage" label="coverage against errors"/>
        <expand macro="figure_output" name="roc" label="ROC curves"/>
        <expand macro="figure_output" name="scores" label="ROCn of each method"/>
        <data name="query_scores" format="tabular" from_work_dir="out/queries.tsv" label="Scores of each query (${on_string})"/>
        <expand macro="table_output" name="false_positives" label="Worst false positives"/>
        <expand macro="table_output" name="differences" label="Differences between methods"/>
        <expand macro="table_output" name="scores" label="Scores of each method"/>
        <expand macro="table_output" name="summary" label="Verdict and summary"/>
    </outputs>
    <tests>
        <!-- Two programs against an ASTRAL-like FASTA, with the defaults. The verdict names the list that ends early. -->
        <test expect_num_outputs="10">
            <conditional name="given">
                <param name="kind" value="datasets"/>
                <param name="inputs" value="retrieval/blastp.tsv,retrieval/diamond.tsv" ftype="tabular"/>
            </conditional>
            <param name="truth" value="retrieval/classified.fa" ftype="fasta"/>
            <output name="summary">
                <assert_contents>
                    <has_text_matching expression="blastp.tsv \S+ is better than \S*diamond.tsv .* ends before 50 false positives in \S*diamond.tsv \(after 0\)"/>
                </assert_contents>
            </output>
            <output name="scores">
                <assert_contents>
                    <has_text text="blastp.tsv&#9;homolog&#9;50&#9;360&#9;"/>
                </assert_contents>
            </output>
            <output name="roc_figure" ftype="png">
                <assert_contents>
                    <has_image_width min="800"/>
                </assert_contents>
            </output>
        </test>
        <!-- A collection with HHsearch reports, several levels and n, named queries and every setting. -->
        <test expect_num_outputs="5">
            <conditional name="given">
                <param name="kind" value="collection"/>
                <param name="inputs">
                    <collection type="list">
                        <element name="HHsearch's $run" value="retrieval/hhsearch.hhr" ftype="txt"/>
                        <element name="blastp" value="retrieval/blastp.tsv" ftype="tabular"/>
                    </collection>
                </param>
            </conditional>
            <param name="truth" value="retrieval/classified.fa" ftype="fasta"/>
            <param name="queries" value="retrieval/classified.fa" ftype="fasta"/>
            <param name="database" value="retrieval/classified.fa" ftype="fasta"/>
            <param name="level" value="family,superfamily"/>
            <param name="n" value="5 20"/>
            <param name="figures" value="false"/>
            <section name="reading">
                <param name="truth_format" value="scop"/>
                <param name="rank_by" value="score"/>
            </section>
            <section name="advanced">
                <param name="weighting" value="superfamilies"/>
                <param name="exceptions" value="true"/>
                <param name="bootstrap" value="100"/>
                <param name="seed" value="7"/>
            </section>
            <output name="differences">
                <assert_contents>
                    <has_n_lines n="5"/>
                    <has_text text="HHsearch's $run&#9;blastp&#9;family&#9;20&#9;-0.97"/>
                </assert_contents>
            </output>
            <output name="summary">
                <assert_contents>
                    <has_line line="queries&#9;72: those that you named"/>
                    <has_line line="blastp: ranked by&#9;score"/>
                    <has_line line="weighting&#9;superfamilies"/>
                    <has_line line="exceptions for related folds&#9;yes"/>
                    <has_line line="bootstrap samples&#9;100"/>
                    <has_line line="seed&#9;7"/>
                </assert_contents>
            </output>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

Tells you which of several search programs or settings finds more true relatives before it starts making mistakes, and
whether the difference could be chance.

The hits of all queries are ranked together. **ROCn** is the share of all true pairs that were found, averaged over the
first n false positives: 1 is perfect. It is often low, since most remote homologues are found by no method.
**Sensitivity per query** is the mean fraction of a query's relatives that rank above its own first false positive.
Both are tested. The verdict leads with the sensitivity if there are over 20 queries per allowed false positive.

**Input**

- **Hits** from BLAST, PSI-BLAST, DIAMOND, MMseqs2, Foldseek, HMMER, HHsearch or *Search proteins*, or any table with
  the columns ``query``, ``target`` and ``score`` or ``evalue``. Search with an E-value limit of about 10 and no cap on
  the number of hits. Otherwise you compare output limits, not methods; the verdict says when that happens.
- **A gold standard.** With SCOP, CATH or ECOD, a pair from different folds is false, and a pair that is neither true
  nor false is ignored. With family labels, different labels are false. With a list of pairs, any other pair of its
  proteins is. A protein that the gold standard does not know is never counted as false.

**Results**

- **Verdict and summary**: the result in one sentence, and which queries were used.
- **Scores of each method**: ``roc`` with its 95% interval (``low``, ``high``), and other common measures.
- **Differences**: for each pair of methods, an interval and a ``p_value``, both corrected for the number of comparisons.
  The columns ``sensitivity_...`` have the same for the sensitivity per query.
- **Worst false positives**: look at these. Some are true relatives that the gold standard keeps apart.

**What it does not mean**

"Cannot be told apart" is not "equal": a small gold standard shows only large differences. ``sd_classical`` is the
standard deviation found in papers. It assumes independent errors, so it is far smaller than the bootstrap's ``sd``.
A method that was tuned on this gold standard will look better than it is.
    ]]></help>
    <citations>
        <citation type="bibtex">@article{schaffer2001,
            author = {Sch{\"a}ffer, Alejandro A. and others},
            title = {Improving the accuracy of PSI-BLAST protein database searches with composition-based statistics and other refinements},
            journal = {Nucleic Acids Research}, volume = {29}, number = {14}, pages = {2994--3005}, year = {2001},
            doi = {10.1093/nar/29.14.2994}}</citation>
    </citations>
</tool>
