<tool id="domsieve_align" name="Align families" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>of proteins, all in one job (domsieve, FAMSA)</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <edam_operations>
        <edam_operation>operation_0492</edam_operation>
    </edam_operations>
    <expand macro="requirements">
        <expand macro="biopython"/>
        <requirement type="package" version="0.7.0">pyfamsa</requirement>
    </expand>
    <command detect_errors="exit_code"><![CDATA[
        $give('--clusters', $clusters)
        @DOMSIEVE@ align @RUN_OPTIONS@
        --manifest '$manifest'
        --min-size $min_size
        --format $reading.format
    ]]></command>
    <configfiles>
        <expand macro="manifest"/>
    </configfiles>
    <inputs>
        <expand macro="datasets_or_collection" format="@PROTEOMES@" label="Proteins"
                help="The sequences that were clustered: one dataset, or one for each genome."/>
        <param argument="--clusters" type="data" format="@TABLES@" label="Clusters"
               help="'Proteins and their clusters' from 'Cluster proteins', or the clusters of MCL, MMseqs2, DIAMOND, CD-HIT or OrthoFinder, or a table of protein and cluster."/>
        <param argument="--min-size" type="integer" value="2" min="2" label="Align families of at least this many proteins"
               help="Smaller ones are listed. For finding motifs, 5 is a good choice."/>
        <section name="reading" title="How to read the input" expanded="false">
            <expand macro="clusters_format"/>
        </section>
    </inputs>
    <outputs>
        <expand macro="table_output" name="skipped" label="Families too small to align"/>
        <expand macro="table_output" name="summary" label="Summary of the alignments"/>
        <data name="alignments" format="stockholm" from_work_dir="out/alignments.sto" label="Alignments of the families (${on_string})"/>
    </outputs>
    <tests>
        <!-- Five real families are aligned, and the singleton is listed. -->
        <test expect_num_outputs="3">
            <conditional name="given">
                <param name="kind" value="datasets"/>
                <param name="inputs" value="motifs/proteins.fasta" ftype="fasta"/>
            </conditional>
            <param name="clusters" value="motifs/clusters.tsv" ftype="tabular"/>
            <output name="alignments" ftype="stockholm">
                <assert_contents>
                    <has_line line="# STOCKHOLM 1.0" n="5"/>
                    <has_line line="#=GF ID PS00302"/>
                    <has_line_matching expression="IF51_CHICK +-+MADELDF.*TGKHGHAK.*"/>
                </assert_contents>
            </output>
            <output name="skipped" ftype="tabular">
                <assert_contents>
                    <has_line_matching expression="alone\ttoo small.*"/>
                </assert_contents>
            </output>
        </test>
        <!-- Options reach the command. -->
        <test expect_num_outputs="3">
            <conditional name="given">
                <param name="kind" value="datasets"/>
                <param name="inputs" value="motifs/proteins.fasta" ftype="fasta"/>
            </conditional>
            <param name="clusters" value="motifs/clusters.tsv" ftype="tabular"/>
            <param name="min_size" value="13"/>
            <section name="reading">
                <param name="format" value="table"/>
            </section>
            <output name="summary" ftype="tabular">
                <assert_contents>
                    <has_line line="families aligned&#9;1"/>
                    <has_line line="families too small to align&#9;5"/>
                </assert_contents>
            </output>
        </test>
        <!-- A FASTA that lacks most of the clustered proteins fails with the remedy. -->
        <test expect_failure="true" expect_exit_code="2">
            <conditional name="given">
                <param name="kind" value="datasets"/>
                <param name="inputs" value="motifs/PS00302.fasta" ftype="fasta"/>
            </conditional>
            <param name="clusters" value="motifs/clusters.tsv" ftype="tabular"/>
            <assert_stderr>
                <has_text text="Provide the FASTA that was clustered"/>
            </assert_stderr>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

It aligns the proteins of each cluster with FAMSA, all in one job, and puts the alignments into one Stockholm dataset.
Give that to *Find conserved motifs*, or to hmmbuild.

**Input**

The proteins as FASTA, and their clusters from any program. A protein is known by the first word of its header. With one
FASTA dataset for each genome, the same identifier may stand in several; the clusters then need a ``genome`` column.

**Results**

- **Alignments of the families**: each has its cluster's name as its ID.
- **Families too small to align**: every other cluster.
- **Summary**: the counts, and any clustered protein that the FASTA lacks.

**What it does not mean**

An aligner aligns whatever it is given. If a cluster mixes unrelated proteins, or proteins that share only one domain,
most of its alignment is meaningless.
    ]]></help>
    <citations>
        <citation type="bibtex">@article{deorowicz2016,
            author = {Deorowicz, Sebastian and Debudaj-Grabysz, Agnieszka and Gudy{\'s}, Adam},
            title = {FAMSA: Fast and accurate multiple sequence alignment of huge protein families},
            journal = {Scientific Reports}, volume = {6}, pages = {33964}, year = {2016},
            doi = {10.1038/srep33964}}</citation>
    </citations>
</tool>
