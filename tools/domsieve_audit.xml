<tool id="domsieve_audit" name="Audit the flags" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>and find the E-value threshold that suits your hits (domsieve)</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <edam_operations>
        <edam_operation>operation_2428</edam_operation>
    </edam_operations>
    <expand macro="requirements">
        <expand macro="biopython"/>
        <expand macro="scipy"/>
    </expand>
    <command detect_errors="exit_code"><![CDATA[
        @CONTENT_DATASETS@
        $give('--tree', $genome_tree.get('tree'))
        $give('--classes', $classes)
        $give('--sources', $advanced.sources)
        @DOMSIEVE@ audit @RUN_OPTIONS@
        @CONTENT_INPUTS@
        @JUDGING@
        --later-manifest '$later_manifest'
        --samples $advanced.samples
        --seed $advanced.seed
        $figures
    ]]></command>
    <configfiles>
        <expand macro="manifest"/>
        <expand macro="manifest" name="second_manifest" datasets="second_hits.second"/>
        <expand macro="manifest" name="later_manifest" datasets="later_hits.later"/>
    </configfiles>
    <inputs>
        <expand macro="datasets_or_collection" format="@TABLES@" label="Domain hits, weak ones included"
                help="The same as for 'Flag isolated hits': one dataset for each genome, or one table with a genome column."/>
        <expand macro="judging_params"/>
        <param argument="--classes" type="data" format="@TABLES@,@FASTA@,stockholm" optional="true" label="Classes of the families"
               help="For a rate of flags in each class: Pfam-A.clans.tsv, Pfam-A.hmm.dat (clans and types), SCOP's dir.des or dir.cla, or a table of family and class."/>
        <expand macro="further_hits" name="second" title="Test against a second method" label="Hits of a second method in the same genomes"
                help="Are flagged families missed by it more often than others? It must name genomes and families as the first does."/>
        <expand macro="further_hits" name="later" title="Test against a later release" label="Hits of a later release of the same library"
                help="Are flagged families gone from it more often than others?"/>
        <expand macro="figures_switch"/>
        <expand macro="reading_section"/>
        <section name="advanced" title="Advanced options" expanded="false">
            <expand macro="rule_params"/>
            <param argument="--sources" type="data" format="@TABLES@" optional="true" label="Table of family and source genome"
                   help="The genomes that each family's model was made from. Shows whether hits weaken with the distance from them."/>
            <param argument="--samples" type="integer" value="2000" min="200" max="100000" label="Random samples of the families"
                   help="For the intervals and the test of classes. With hundreds of classes, take 20,000 for finer q-values."/>
            <expand macro="seed" of="random samples"/>
        </section>
    </inputs>
    <outputs>
        <expand macro="pdf_output"/>
        <expand macro="figure_output" name="saturation" label="saturation of the patterns"/>
        <expand macro="figure_output" name="distances" label="distances on the tree against E-value"/>
        <expand macro="figure_output" name="classes" label="rates for each class"/>
        <expand macro="figure_output" name="tests" label="tests of the flags"/>
        <expand macro="figure_output" name="ranks" label="ranked E-values"/>
        <expand macro="figure_output" name="threshold" label="where isolated hits start to rise"/>
        <expand macro="table_output" name="evidence" label="Evidence on each family in each genome"/>
        <expand macro="table_output" name="saturation" label="Saturation of each family"/>
        <expand macro="table_output" name="ranks" label="Counts by rank of E-value"/>
        <expand macro="table_output" name="distributions" label="Counts by E-value"/>
        <expand macro="table_output" name="correlations" label="Correlations"/>
        <!-- An output named classes would hide that input in the command. -->
        <data name="class_rates" format="tabular" from_work_dir="out/classes.tsv" label="Rates for each class (${on_string})"/>
        <expand macro="table_output" name="tests" label="Tests of the flags"/>
        <expand macro="table_output" name="summary" label="Summary of the audit"/>
    </outputs>
    <tests>
        <!-- One real table and its tree: a threshold is suggested, the overlap test runs, and the figures arrive. -->
        <test expect_num_outputs="15">
            <conditional name="given">
                <param name="kind" value="datasets"/>
                <param name="inputs" value="example.tsv.gz" ftype="tabular"/>
            </conditional>
            <conditional name="genome_tree">
                <param name="source" value="given"/>
                <param name="tree" value="example_tree.nwk" ftype="newick"/>
            </conditional>
            <output name="summary" ftype="tabular">
                <assert_contents>
                    <has_line line="suggested weak E-value&#9;0.0001"/>
                </assert_contents>
            </output>
            <output name="tests">
                <assert_contents>
                    <has_text_matching expression="overlapped\tsimilar E-value\t[1-9]"/>
                    <has_n_lines n="4"/>
                </assert_contents>
            </output>
            <output name="threshold_figure" ftype="png">
                <assert_contents>
                    <has_image_height min="800"/>
                </assert_contents>
            </output>
        </test>
        <!-- A collection with every further input: the planted weak hit is gone from the later release. -->
        <test expect_num_outputs="8">
            <conditional name="given">
                <param name="kind" value="collection"/>
                <param name="inputs">
                    <collection type="list">
                        <element name="alder" value="hmmsearch/alder.domtblout" ftype="txt"/>
                        <element name="birch" value="hmmsearch/birch.domtblout" ftype="txt"/>
                        <element name="oak" value="hmmsearch/oak.domtblout" ftype="txt"/>
                        <element name="pine" value="hmmsearch/pine.domtblout" ftype="txt"/>
                    </collection>
                </param>
            </conditional>
            <conditional name="genome_tree">
                <param name="source" value="given"/>
                <param name="tree" value="simulated_tree.nwk" ftype="newick"/>
            </conditional>
            <param name="classes" value="audit/classes.tsv" ftype="tabular"/>
            <section name="second_hits">
                <param name="second" value="audit/second.tsv" ftype="tabular"/>
            </section>
            <section name="later_hits">
                <param name="later" value="audit/later.tsv" ftype="tabular"/>
            </section>
            <param name="figures" value="false"/>
            <section name="advanced">
                <param name="sources" value="audit/sources.tsv" ftype="tabular"/>
                <param name="samples" value="500"/>
                <param name="seed" value="7"/>
            </section>
            <output name="tests">
                <assert_contents>
                    <has_text text="removed&#9;all&#9;1&#9;1&#9;"/>
                    <has_text text="unconfirmed&#9;all&#9;1&#9;"/>
                </assert_contents>
            </output>
            <output name="class_rates">
                <assert_contents>
                    <has_text text="class&#9;planted&#9;flagged&#9;2&#9;2&#9;1&#9;0.5&#9;"/>
                </assert_contents>
            </output>
            <output name="correlations">
                <assert_contents>
                    <has_text text="source_distance"/>
                </assert_contents>
            </output>
            <output name="summary">
                <assert_contents>
                    <has_line line="samples&#9;500"/>
                    <has_line line="seed&#9;7"/>
                </assert_contents>
            </output>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

*Flag isolated hits* assumes that a weak hit which the genome's relatives lack is likely to be false. This tool shows
whether that holds in **your** data, and at which E-value hits should start to count as weak. Give it the same hits,
tree and settings.

**Input**

@CONTENT_INPUT_HELP@

**Keep the weak hits**, up to an E-value of about 1. Everything else is optional, and adds a test.

**Results**

- **Summary**: read this first. It begins with the **suggested weak E-value**, which you can enter in *Flag isolated
  hits*. Next is the share of isolated families that does not depend on the E-value: an estimate of horizontal transfer
  and contamination.
- **Tests of the flags**: are flagged families more often *overlapped* by a stronger hit of another family,
  *unconfirmed* by the second method, or *removed* in the later release? Each is compared with all others, with other
  weak ones, and with those of the same E-value and copies. A ``ratio`` above 1 with the verdict "more often" supports
  the flags, and the last comparison says whether the tree adds anything to the E-value.
- **Rates for each class**: clans, types or SCOP classes with unusually many or few flags.
- **Correlations**: should be weak for the distances. Otherwise real hits weaken at the edge of their family, and may be
  flagged for it.
- **Figures**, and the counts behind them.

**What it does not mean**

- **"Less often" in the overlap test does not make the flags wrong.** Related families, such as those of a Pfam clan,
  overlap in the same way in related genomes. That error is not isolated, so flags cannot find it.
- **"No clear difference" is common with few flags.** Look at the interval from ``low`` to ``high``.
- The estimate of transfer also counts real families in genomes that have no close relative in your data.
    ]]></help>
    <citations>
        <expand macro="abeln_citation"/>
    </citations>
</tool>
