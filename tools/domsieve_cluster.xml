<tool id="domsieve_cluster" name="Cluster proteins" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>into families that are alike over their whole length (domsieve)</description>
    <macros>
        <import>macros.xml</import>
        <xml name="linkages">
            <option value="single">Single linkage</option>
            <option value="average">Average linkage</option>
            <option value="complete">Complete linkage</option>
            <option value="fractional">Fractional linkage</option>
        </xml>
        <token name="@IS_SWEPT@">(reference['sweep'] or reference['sweep_threshold'] or reference['sweep_method'] or reference['domains'] or reference['families'])</token>
    </macros>
    <edam_operations>
        <edam_operation>operation_0291</edam_operation>
    </edam_operations>
    <expand macro="requirements">
        <expand macro="biopython"/>
        <expand macro="numba"/>
    </expand>
    <command detect_errors="exit_code"><![CDATA[
        $give('hits', $hits)
        $give('--genes', $advanced.genes)
        @REFERENCE_DATASETS@
        @DOMSIEVE@ cluster @RUN_OPTIONS@
        --manifest '$manifest'
        --method $rule.method
        #if $rule.criterion
            --criterion $rule.criterion
        #end if
        #if str($rule.threshold)
            --threshold $rule.threshold
        #end if
        #if str($rule.identity_floor)
            --identity-floor $rule.identity_floor
        #end if
        #if str($advanced.max_evalue)
            --max-evalue $advanced.max_evalue
        #end if
        #if str($advanced.min_identity)
            --min-identity $advanced.min_identity
        #end if
        --min-coverage $advanced.min_coverage
        --min-lek $advanced.min_lek
        #if $advanced.columns
            --columns='$advanced.columns'
        #end if
        $reference.sweep
        #for $value in str($reference.sweep_threshold or '').replace(',', ' ').split()
            --sweep-threshold='$value'
        #end for
        #if $reference.sweep_method
            #for $value in str($reference.sweep_method).split(',')
                --sweep-method $value
            #end for
        #end if
        @REFERENCE@
        $write_fasta --fasta-min-size $advanced.fasta_min_size
        #if $write_counts
            && if [ ! -f out/counts.tsv ]; then
                echo 'Error: A matrix of families by genomes needs several genomes. Give a FASTA dataset for each.' >&2;
                exit 2;
            fi
        #end if
    ]]></command>
    <configfiles>
        <expand macro="manifest" datasets="given.get('inputs')"/>
        <expand macro="manifest" name="domains_manifest" datasets="reference.domains"/>
    </configfiles>
    <inputs>
        <param name="hits" type="data" format="@TABLES@" label="Hits of all proteins against all"
               help="'Hits' from 'Search proteins', or those of BLAST, DIAMOND, MMseqs2 or phmmer, or a list of edges."/>
        <conditional name="given">
            <param name="kind" type="select" label="Add the proteins' sequences?"
                   help="They add the proteins without any hit. They also give true lengths and genomes, which the hits of 'Search proteins' have already.">
                <option value="none" selected="true">No</option>
                <option value="datasets">Yes, from one or several datasets</option>
                <option value="collection">Yes, from a collection</option>
            </param>
            <when value="none"/>
            <when value="datasets">
                <param name="inputs" type="data" format="@PROTEOMES@" multiple="true" label="Proteins" help="One FASTA dataset for each genome."/>
            </when>
            <when value="collection">
                <param name="inputs" type="data_collection" collection_type="list" format="@PROTEOMES@" label="Proteins" help="One FASTA dataset for each genome."/>
            </when>
        </conditional>
        <param name="write_counts" type="boolean" checked="false" label="Also output a matrix of families by genomes"
               help="For 'Build a genome tree' and 'Flag isolated hits'. It needs several genomes."/>
        <param argument="--write-fasta" type="boolean" truevalue="--write-fasta" falsevalue="" checked="false" label="Also output a FASTA dataset for each family"
               help="It needs the sequences. A proteome gives thousands of datasets, and Galaxy usually fails a job that makes over 10,000."/>
        <section name="rule" title="Method and threshold" expanded="false">
            <param argument="--method" type="select" label="Method">
                <option value="sl-al" selected="true">SL-AL (recommended)</option>
                <expand macro="linkages"/>
            </param>
            <param argument="--criterion" type="select" optional="true" label="Strength of a link"
                   help="Leave it empty for covered identity with SL-AL, and the E-value with the other methods.">
                <option value="covered">Covered identity: identity times the coverage of each protein</option>
                <option value="evalue">E-value</option>
                <option value="weighted">Weighted score: over the longer protein's self score</option>
                <option value="global">Global alignment score for each residue (slow; needs the sequences)</option>
                <option value="identity">Percent identity</option>
                <option value="score">The score as given</option>
            </param>
            <param argument="--threshold" type="float" optional="true" min="0" label="Threshold"
                   help="An E-value, or else the least strength. Leave it empty for the default: 7 for covered identity with SL-AL, 1e-10 for the E-value."/>
            <param argument="--identity-floor" type="float" optional="true" min="1" max="100" label="Least percent identity of every pair in a family"
                   help="For families that you will align: try 30. Families are split until it holds."/>
        </section>
        <section name="reference" title="Help me choose a threshold" expanded="false">
            <param argument="--sweep" type="boolean" truevalue="--sweep" falsevalue="" checked="false" label="Try a range of thresholds"
                   help="Adds a figure and a table. Filling in any field below does so too; domains or curated families add scores."/>
            <param argument="--sweep-threshold" type="text" optional="true" label="Thresholds to try" help="Separate them with spaces. Leave it empty for a usual range.">
                <validator type="regex" message="Give numbers, separated by spaces">^[\d.eE+ -]*$</validator>
            </param>
            <param argument="--sweep-method" type="select" multiple="true" optional="true" label="Other methods to compare">
                <option value="sl-al">SL-AL</option>
                <expand macro="linkages"/>
            </param>
            <expand macro="reference_params"/>
        </section>
        <section name="advanced" title="Advanced options" expanded="false">
            <param argument="--max-evalue" type="float" optional="true" min="0" label="Use hits with an E-value of at most"
                   help="Leave it empty for 0.001, or the threshold if that is a larger E-value."/>
            <param argument="--min-coverage" type="float" value="0" min="0" max="1" label="Use pairs that cover at least this fraction of the shorter protein"/>
            <param argument="--min-identity" type="float" optional="true" min="1" max="100" label="Recluster clusters with a pair under this percent identity"
                   help="By average linkage on identity, cut at this value. This gives SL-AL as it was published."/>
            <param argument="--min-lek" type="float" value="0.75" min="0.01" max="1" label="Share of matches in common, for fractional linkage"/>
            <param argument="--fasta-min-size" type="integer" value="2" min="1" label="Smallest family to output as FASTA"/>
            <expand macro="columns"/>
            <expand macro="genes"/>
            <expand macro="reference_tuning"/>
        </section>
    </inputs>
    <outputs>
        <expand macro="pdf_output" when="@IS_SWEPT@"/>
        <collection name="family_fasta" type="list" label="Sequences of each family (${on_string})">
            <discover_datasets pattern="(?P&lt;designation&gt;.+)\.faa" directory="out/family_fasta" format="fasta"/>
            <filter>write_fasta</filter>
        </collection>
        <expand macro="table_output" name="sweep" label="Clusters at each threshold">
            <filter>@IS_SWEPT@</filter>
        </expand>
        <expand macro="figure_output" name="sweep" label="clusters at each threshold" when="@IS_SWEPT@"/>
        <expand macro="table_output" name="counts" label="Families by genomes">
            <filter>write_counts</filter>
        </expand>
        <expand macro="table_output" name="summary" label="Summary of the clustering"/>
        <expand macro="table_output" name="suspects" label="Suspect gene models"/>
        <expand macro="table_output" name="families" label="Families"/>
        <expand macro="table_output" name="clusters" label="Proteins and their clusters"/>
    </outputs>
    <tests>
        <!-- The defaults find the simulated families, and the planted fragment, fusion and overextended model. -->
        <test expect_num_outputs="4">
            <param name="hits" value="families/hits.tsv" ftype="tabular"/>
            <output name="clusters" file="families/clusters.tsv" ftype="tabular"/>
            <output name="suspects">
                <assert_contents>
                    <has_text text="alder_bar2&#9;alder&#9;F1&#9;fragment"/>
                    <has_text text="oak_hel2&#9;oak&#9;F3&#9;overextended"/>
                    <has_text text="birch_fusion&#9;birch&#9;F7&#9;fusion"/>
                </assert_contents>
            </output>
        </test>
        <!-- With proteomes and domains: every optional output, and options that reach the command. -->
        <test expect_num_outputs="9">
            <param name="hits" value="families/hits.tsv" ftype="tabular"/>
            <conditional name="given">
                <param name="kind" value="collection"/>
                <param name="inputs">
                    <collection type="list">
                        <element name="alder" value="families/alder.faa" ftype="fasta"/>
                        <element name="birch" value="families/birch.faa" ftype="fasta"/>
                        <element name="oak" value="families/oak.faa" ftype="fasta"/>
                    </collection>
                </param>
            </conditional>
            <param name="write_counts" value="true"/>
            <param name="write_fasta" value="true"/>
            <section name="rule">
                <param name="method" value="average"/>
                <param name="criterion" value="global"/>
                <param name="threshold" value="1.5"/>
                <param name="identity_floor" value="30"/>
            </section>
            <section name="reference">
                <param name="sweep_threshold" value="0.1 4"/>
                <param name="sweep_method" value="single,complete"/>
                <param name="domains" value="families/domains.tsv" ftype="tabular"/>
            </section>
            <section name="advanced">
                <param name="max_evalue" value="1e-6"/>
                <param name="min_coverage" value="0.5"/>
                <param name="fasta_min_size" value="5"/>
            </section>
            <output name="summary">
                <assert_contents>
                    <has_line line="criterion&#9;global"/>
                    <has_line line="threshold&#9;1.5"/>
                    <has_line line="identity floor&#9;30"/>
                    <has_line line="largest E-value used&#9;1e-06"/>
                    <has_line line="least coverage of the shorter protein&#9;0.5"/>
                </assert_contents>
            </output>
            <output name="counts">
                <assert_contents>
                    <has_line line="family&#9;alder&#9;birch&#9;oak"/>
                    <has_line line="F01&#9;2&#9;2&#9;2"/>
                </assert_contents>
            </output>
            <output name="sweep">
                <assert_contents>
                    <has_n_lines n="10"/>
                    <has_text text="complete&#9;global&#9;4&#9;no&#9;38&#9;38&#9;1"/>
                </assert_contents>
            </output>
            <output name="sweep_figure" ftype="png">
                <assert_contents>
                    <has_image_height min="800"/>
                </assert_contents>
            </output>
            <output_collection name="family_fasta" type="list" count="6">
                <element name="F01" ftype="fasta">
                    <assert_contents>
                        <has_text text="&gt;" n="6"/>
                        <has_line line="&gt;oak_glb1"/>
                    </assert_contents>
                </element>
            </output_collection>
        </test>
        <!-- Global scores without the sequences fail, with the remedy. -->
        <test expect_failure="true" expect_exit_code="2">
            <param name="hits" value="families/hits.tsv" ftype="tabular"/>
            <section name="rule">
                <param name="criterion" value="global"/>
            </section>
            <assert_stderr>
                <has_text text="Provide their FASTA"/>
            </assert_stderr>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

Groups proteins into families whose members are alike from end to end. A protein with two domains does not chain two
unrelated families together, and a truncated gene model stays in its family and is reported.

**Input**

The hits of a search of all your proteins against themselves. *Search proteins* makes them with the right settings.
The tables of BLAST (12, 25 or named columns), DIAMOND, MMseqs2 and phmmer work too, and so does a list of query, target
and E-value. Lift the search's cap on hits first (DIAMOND's is 25); the summary warns you if it finds one.

**Results**

- **Proteins and their clusters**: every protein once. The first family is the largest.
- **Families**: size, the most central member, and the lowest and mean percent identity. A pair without a hit counts
  as 0, so a lowest identity of 0 means that some members are linked only through others.
- **Suspect gene models**: *fragments* are much shorter than their family, *overextended* models much longer, and
  *fusions* join two proteins that are otherwise separate. These are leads to check: real proteins vary in length too.
- **Summary**: counts, settings and warnings.

**Which method**

Keep SL-AL unless you have a reason. Single linkage chains families through shared domains. Complete and fractional
linkage leave many proteins alone. Average linkage is close to SL-AL, but loses more fragments.

To see what a threshold does to your data, open *Help me choose a threshold*. If you will align the families, set the
least percent identity under *Method and threshold*.

**What it does not mean**

A family holds orthologues and paralogues alike. Proteins in different families may still share a domain, or be too
distant for the search to link them.
    ]]></help>
    <citations>
        <expand macro="elsik_citation"/>
    </citations>
</tool>
