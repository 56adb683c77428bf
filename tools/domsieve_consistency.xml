<tool id="domsieve_consistency" name="Score clusterings" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>from any program, against domains or curated families (domsieve)</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <edam_operations>
        <edam_operation>operation_2428</edam_operation>
    </edam_operations>
    <expand macro="requirements"/>
    <command detect_errors="exit_code"><![CDATA[
        @REFERENCE_DATASETS@
        @DOMSIEVE@ consistency @RUN_OPTIONS@
        --manifest '$manifest'
        --format $advanced.format
        --missing $advanced.missing
        @REFERENCE@
        $figures
    ]]></command>
    <configfiles>
        <configfile name="manifest">@RUNS_MANIFEST@</configfile>
        <expand macro="manifest" name="domains_manifest" datasets="reference.domains"/>
    </configfiles>
    <inputs>
        <expand macro="datasets_or_collection" format="@TABLES@" label="Clusterings"
                help="From 'Cluster proteins', MCL, MMseqs2, CD-HIT, OrthoFinder or Roary, or tables of protein and cluster."/>
        <section name="reference" title="What to score against (choose one)" expanded="true">
            <expand macro="reference_params"/>
        </section>
        <expand macro="figures_switch"/>
        <section name="advanced" title="Advanced options" expanded="false">
            <param argument="--missing" type="select" label="Annotated proteins that a clustering lacks"
                   help="MCL and OrthoFinder leave out the proteins that they did not cluster.">
                <option value="auto" selected="true">Are singletons, but stop if most proteins are missing</option>
                <option value="singletons">Are singletons</option>
                <option value="ignore">Were never given to the program: ignore them</option>
            </param>
            <expand macro="clusters_format"/>
            <expand macro="reference_tuning"/>
        </section>
    </inputs>
    <outputs>
        <expand macro="pdf_output"/>
        <expand macro="table_output" name="summary" label="Summary of the scoring"/>
        <expand macro="table_output" name="inconsistent" label="Least consistent clusters"/>
        <expand macro="figure_output" name="scores" label="scores of the clusterings"/>
        <expand macro="table_output" name="scores" label="Scores of the clusterings"/>
    </outputs>
    <tests>
        <!-- Two formats against domains: the true families score 1, and the chained cluster is listed. -->
        <test expect_num_outputs="5">
            <conditional name="given">
                <param name="kind" value="collection"/>
                <param name="inputs">
                    <collection type="list">
                        <element name="SL-AL $x" value="families/clusters.tsv" ftype="tabular"/>
                        <element name="single" value="families/single_linkage.txt" ftype="txt"/>
                    </collection>
                </param>
            </conditional>
            <section name="reference">
                <param name="domains" value="families/domains.tsv" ftype="tabular"/>
            </section>
            <output name="scores" ftype="tabular">
                <assert_contents>
                    <has_line line="SL-AL $x&#9;8&#9;2&#9;6&#9;1&#9;1&#9;1&#9;1&#9;38&#9;0"/>
                    <has_text text="single&#9;4&#9;1&#9;18&#9;0.698"/>
                </assert_contents>
            </output>
            <output name="inconsistent">
                <assert_contents>
                    <has_text text="SH2 (6); SH2 ~ kinase (6); kinase (6)"/>
                </assert_contents>
            </output>
            <output name="scores_figure" ftype="png">
                <assert_contents>
                    <has_image_width min="800"/>
                </assert_contents>
            </output>
        </test>
        <!-- Curated families have no CDC. Options reach the command. -->
        <test expect_num_outputs="3">
            <conditional name="given">
                <param name="kind" value="datasets"/>
                <param name="inputs" value="families/single_linkage.txt" ftype="txt"/>
            </conditional>
            <section name="reference">
                <param name="families" value="families/clusters.tsv" ftype="tabular"/>
            </section>
            <param name="figures" value="false"/>
            <section name="advanced">
                <param name="format" value="mcl"/>
                <param name="missing" value="ignore"/>
            </section>
            <output name="scores">
                <assert_contents>
                    <has_text text="&#9;18&#9;&#9;0.489879&#9;1&#9;"/>
                </assert_contents>
            </output>
        </test>
        <!-- With nothing to score against, the message says what to give. -->
        <test expect_failure="true" expect_exit_code="2">
            <conditional name="given">
                <param name="kind" value="datasets"/>
                <param name="inputs" value="families/clusters.tsv" ftype="tabular"/>
            </conditional>
            <assert_stderr>
                <has_text text="There is nothing to score against"/>
            </assert_stderr>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

Tells you which clustering to trust, and which clusters to look at. Members of a true family have the same domains in
the same order, so each clustering is compared with the proteins' domains, or with families that you have curated.

**Results**

- **Scores**, from 0 to 1, a row for each clustering:

  - *precision*: how much of a protein's cluster has its domains. It is low when families are lumped.
  - *recall*: how many of the proteins with its domains are in its cluster. It is low when families are split.
  - *f* is high only when both are. **Compare clusterings by this.**
  - *cdc*, Cluster Domain Consistency: how alike the lists of domains are within a cluster, with credit for a partial
    match. Like precision, it rewards splitting.

- **Least consistent clusters**: every mixed cluster, worst first, with its commonest domain organisations.
- **Summary**: the settings, and the proteins that were missing or left out.

**What it does not mean**

Proteins without a domain are not scored. A domain that the search missed makes a right cluster look mixed, so no
clustering of a real proteome reaches 1. Scores are comparable only on the same proteins and domains.
    ]]></help>
    <citations>
        <expand macro="elsik_citation"/>
    </citations>
</tool>
