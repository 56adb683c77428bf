<tool id="domsieve_annotate" name="Annotate domains" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>of proteomes: Pfam's own, and more at a known error rate (domsieve)</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <edam_operations>
        <edam_operation>operation_0303</edam_operation>
    </edam_operations>
    <expand macro="requirements">
        <expand macro="biopython"/>
        <expand macro="llvmlite"/>
        <expand macro="pyhmmer"/>
    </expand>
    <command detect_errors="exit_code"><![CDATA[
        @LINK_PROFILES@
        $give('--family-info', $family_info)
        $give('--tree', $advanced.tree)
        @DOMSIEVE@ annotate @RUN_OPTIONS@
        --manifest '$manifest'
        --profiles profiles
        --max-fdr $advanced.max_fdr
        $advanced.skip_missing
        $figures
    ]]></command>
    <configfiles>
        <expand macro="manifest"/>
    </configfiles>
    <inputs>
        <expand macro="datasets_or_collection" format="@PROTEOMES@" label="Proteomes"
                help="Protein FASTA, one dataset for each genome. One is enough, and more give more domains."/>
        <expand macro="profile_library"/>
        <expand macro="family_info"/>
        <expand macro="figures_switch"/>
        <section name="advanced" title="Advanced options" expanded="false">
            <param argument="--max-fdr" type="float" value="0.01" min="0" max="1" label="False discovery rate among the added domains"
                   help="Domains that pass their gathering threshold are kept at any rate."/>
            <param argument="--tree" type="data" format="@TREES@" multiple="true" optional="true" label="Tree of the genomes"
                   help="For the gains and losses. Leave it empty to build one from the domains."/>
            <expand macro="skip_missing"/>
        </section>
    </inputs>
    <outputs>
        <expand macro="pdf_output"/>
        <expand macro="table_output" name="decoys" label="Decoy hits"/>
        <expand macro="table_output" name="assignments" label="Domain hits"/>
        <expand macro="domain_outputs"/>
        <expand macro="table_output" name="trusted" label="Trusted domains"/>
        <expand macro="table_output" name="summary" label="Summary of the annotation"/>
        <expand macro="result_output"/>
    </outputs>
    <tests>
        <!-- A collection with the defaults: every table and figure arrives. -->
        <test expect_num_outputs="16">
            <conditional name="given">
                <param name="kind" value="collection"/>
                <param name="inputs">
                    <collection type="list">
                        <element name="alder" value="assign/alder.faa" ftype="fasta"/>
                        <element name="birch" value="assign/birch.faa" ftype="fasta"/>
                        <element name="hazel" value="assign/hazel.faa" ftype="fasta"/>
                        <element name="oak" value="assign/oak.faa" ftype="fasta"/>
                    </collection>
                </param>
            </conditional>
            <conditional name="library">
                <param name="source" value="history"/>
                <param name="profiles" value="assign/profiles.hmm.gz" ftype="hmm3"/>
            </conditional>
            <output name="result" ftype="txt">
                <assert_contents>
                    <has_text_matching expression="^\d+ domains pass an E-value cutoff of 0\.0001\. domsieve adds"/>
                </assert_contents>
            </output>
            <output name="rejected" ftype="tabular">
                <assert_contents>
                    <has_line_matching expression="alder\talder_core_1\tcousin_of_core_1\t.*\toverlaps a .*"/>
                </assert_contents>
            </output>
            <output name="counts" ftype="tabular">
                <assert_contents>
                    <has_line line="family&#9;alder&#9;birch&#9;hazel&#9;oak"/>
                    <has_line line="lost_in_oak&#9;1&#9;1&#9;1&#9;0"/>
                </assert_contents>
            </output>
            <output name="events" ftype="tabular">
                <assert_contents>
                    <has_line line="oak&#9;lost_in_oak&#9;lost_in_oak&#9;loss"/>
                </assert_contents>
            </output>
            <output name="gff" ftype="gff3">
                <assert_contents>
                    <has_text text="oak_core_1&#9;domsieve&#9;polypeptide_domain&#9;"/>
                </assert_contents>
            </output>
            <output name="architectures_figure" ftype="png">
                <assert_contents>
                    <has_image_width min="1000"/>
                </assert_contents>
            </output>
            <output_collection name="itol" type="list" count="3"/>
        </test>
        <!-- One genome, against an installed library, at another rate. -->
        <test expect_num_outputs="13">
            <conditional name="given">
                <param name="kind" value="datasets"/>
                <param name="inputs" value="assign/pine.faa" ftype="fasta"/>
            </conditional>
            <conditional name="library">
                <param name="source" value="installed"/>
                <param name="installed" value="invented"/>
            </conditional>
            <param name="figures" value="false"/>
            <section name="advanced">
                <param name="max_fdr" value="0.05"/>
            </section>
            <output name="architectures" ftype="tabular">
                <assert_contents>
                    <has_line_matching expression="pine\tpine_core_1\t.*\t\d+\tcore_1\t0"/>
                </assert_contents>
            </output>
            <output name="summary" ftype="tabular">
                <assert_contents>
                    <has_line line="largest false discovery rate among trusted weak hits&#9;0.05"/>
                </assert_contents>
            </output>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

It finds the protein domains of one or more genomes. Every domain that passes its profile's gathering threshold is
kept, as in PfamScan. Weaker hits are added where the protein's other domains and the rest of your proteins support
them. The proteins are also searched in reverse, and those decoys keep the false discovery rate of the additions at 1%.

**Input**

Protein FASTA, one dataset for each genome, and HMMER3 profiles such as Pfam-A.hmm. With Pfam, also provide
Pfam-A.hmm.dat: its clans decide which overlapping domains compete.

This is one job. For thousands of genomes on a cluster, use the workflow **Trusted domains**, which spreads the search.

**Results**

@DOMAIN_OUTPUTS_HELP@
- **Domain hits** and **Decoy hits**: the raw search. **Flag isolated hits** takes them, for other settings without a new search.

**What it does not mean**

The false discovery rate counts random matches. A true homologue can still match the wrong family of its clan, so an
addition whose ``resolution`` is ``clan`` names its family only as a guess.
    ]]></help>
    <citations>
        <expand macro="pyhmmer_citation"/>
        <expand macro="abeln_citation"/>
    </citations>
</tool>
