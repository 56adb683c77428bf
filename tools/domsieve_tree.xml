<tool id="domsieve_tree" name="Build a genome tree" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>from the protein families that genomes share (domsieve)</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <edam_operations>
        <edam_operation>operation_0323</edam_operation>
    </edam_operations>
    <expand macro="requirements">
        <expand macro="biopython"/>
        <expand macro="joblib"/>
    </expand>
    <command detect_errors="exit_code"><![CDATA[
        @CONTENT_DATASETS@
        $give('--tree', $own.tree)
        @DOMSIEVE@ tree @RUN_OPTIONS@
        @CONTENT_INPUTS@
        $each_line('--outgroup', $outgroup)
        #if not $own.tree
            --bootstrap $bootstrap
        #end if
        #if $own.root
            --root $own.root
        #end if
        $own.skip_missing
        --max-evalue $advanced.max_evalue
        --distance $advanced.distance
        --seed $advanced.seed
        $advanced.write_distances
        $figures
    ]]></command>
    <configfiles>
        <expand macro="manifest"/>
    </configfiles>
    <inputs>
        <expand macro="datasets_or_collection" format="@TABLES@" label="Domain hits, or a matrix of families by genomes"
                help="From 'Assign domains', HMMER, PfamScan or InterProScan, with one dataset for each genome; or one table for all, such as 'Families by genomes' from 'Cluster proteins'."/>
        <expand macro="outgroup"/>
        <param argument="--bootstrap" type="integer" value="0" min="0" max="10000" label="Bootstrap samples"
               help="100 shows how well each branch is supported; 0 is quickest. Your own tree gets none."/>
        <section name="own" title="Fit my own tree to the genomes instead" expanded="false">
            <expand macro="own_tree" optional="true"/>
        </section>
        <expand macro="figures_switch"/>
        <expand macro="reading_section"/>
        <section name="advanced" title="Advanced options" expanded="false">
            <expand macro="building_params"/>
            <expand macro="seed" of="bootstrap"/>
            <param argument="--write-distances" type="boolean" truevalue="--write-distances" falsevalue="" checked="false" label="Also output the distance matrix"/>
        </section>
    </inputs>
    <outputs>
        <expand macro="table_output" name="distances" label="Distances between genomes">
            <filter>advanced['write_distances']</filter>
        </expand>
        <expand macro="pdf_output"/>
        <data name="normalised" format="newick" from_work_dir="out/normalised.nwk" label="Genome tree with level tips (${on_string})"/>
        <expand macro="table_output" name="summary" label="Summary of the genome tree"/>
        <expand macro="figure_output" name="tree" label="genome tree"/>
        <data name="tree" format="newick" from_work_dir="out/tree.nwk" label="Genome tree (${on_string})"/>
    </outputs>
    <tests>
        <!-- One real table with the defaults: known relatives pair up, and the figures are drawn. -->
        <test expect_num_outputs="5">
            <conditional name="given">
                <param name="kind" value="datasets"/>
                <param name="inputs" value="example.tsv.gz" ftype="tabular"/>
            </conditional>
            <output name="tree" ftype="newick">
                <assert_contents>
                    <has_text_matching expression="\(Streptococcus_mutans:[\d.]+,Streptococcus_pneumoniae:[\d.]+\)"/>
                    <has_text_matching expression="\(Mycobacterium_avium:[\d.]+,Mycobacterium_tuberculosis:[\d.]+\)"/>
                </assert_contents>
            </output>
            <output name="summary" ftype="tabular">
                <assert_contents>
                    <has_line line="genomes in the tree&#9;24"/>
                    <has_line line="root&#9;midpoint"/>
                </assert_contents>
            </output>
            <output name="tree_figure" ftype="png">
                <assert_contents>
                    <has_image_height min="800"/>
                </assert_contents>
            </output>
        </test>
        <!-- A collection: awkward names stay text, in the elements and in the outgroup. Options reach the command. -->
        <test expect_num_outputs="4">
            <conditional name="given">
                <param name="kind" value="collection"/>
                <param name="inputs">
                    <collection type="list">
                        <element name="Café's $x;y" value="hmmsearch/alder.domtblout" ftype="txt"/>
                        <element name="E coli" value="hmmsearch/birch.domtblout" ftype="txt"/>
                        <element name="001" value="hmmsearch/oak.domtblout" ftype="txt"/>
                        <element name="NA" value="hmmsearch/pine.domtblout" ftype="txt"/>
                    </collection>
                </param>
            </conditional>
            <param name="outgroup" value="Café's $x;y"/>
            <param name="bootstrap" value="20"/>
            <param name="figures" value="false"/>
            <section name="advanced">
                <param name="distance" value="jaccard"/>
                <param name="max_evalue" value="1e-6"/>
                <param name="seed" value="7"/>
                <param name="write_distances" value="true"/>
            </section>
            <output name="tree">
                <assert_contents>
                    <has_text text="('Café''s $x;y':"/>
                    <has_text_matching expression="\(001:[\d.]+,NA:[\d.]+\)\d+:"/>
                </assert_contents>
            </output>
            <output name="distances">
                <assert_contents>
                    <has_line line="genome&#9;001&#9;Café's $x;y&#9;E coli&#9;NA"/>
                </assert_contents>
            </output>
            <output name="summary">
                <assert_contents>
                    <has_line line="distance&#9;jaccard"/>
                    <has_line line="largest E-value used for the tree&#9;1e-06"/>
                    <has_line line="seed&#9;7"/>
                </assert_contents>
            </output>
        </test>
        <!-- The user's own tree is pruned to the genomes, and the bootstrap is dropped. -->
        <test expect_num_outputs="3">
            <conditional name="given">
                <param name="kind" value="datasets"/>
                <param name="inputs" value="wrappers/alder.pfamscan,wrappers/oak.interproscan,wrappers/pine.pfamscan" ftype="tabular"/>
            </conditional>
            <param name="bootstrap" value="20"/>
            <section name="own">
                <param name="tree" value="simulated_tree.nwk" ftype="nhx"/>
            </section>
            <param name="figures" value="false"/>
            <output name="summary">
                <assert_contents>
                    <has_line line="root&#9;as given"/>
                    <has_line line="leaves left out: no data&#9;3: birch, hazel, spruce"/>
                </assert_contents>
            </output>
        </test>
        <!-- A file that holds no hits fails with its name and the remedy. -->
        <test expect_failure="true" expect_exit_code="2">
            <conditional name="given">
                <param name="kind" value="datasets"/>
                <param name="inputs" value="example_tree.nwk" ftype="txt"/>
            </conditional>
            <assert_stderr>
                <has_text text="example_tree.nwk"/>
                <has_text text="the format is not known"/>
            </assert_stderr>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

Genomes that share more protein families are usually closer relatives. This tool notes which families each genome has,
turns the shared ones into distances, and joins the genomes into a tree (neighbour joining). It needs no alignment, and
takes seconds for thousands of genomes.

**Input**

@CONTENT_INPUT_HELP@

Search every genome with the same profiles and settings. Otherwise the tree groups the searches, not the genomes.

**Results**

- **Genome tree**: Newick, rooted at the outgroup, or without one halfway between the two most distant genomes. With
  bootstrap samples, each branch is labelled with the percentage of them that have it; distrust those under about 70.
- **Genome tree with level tips**: the same branching, with every genome 1.0 from the root.
- **Summary**: the settings, and any genome that was left out and why.

**What it does not mean**

The tree shows likeness in gene content, which is not always descent. Small genomes (parasites, symbionts, incomplete
assemblies) attract each other, and so do species that live alike. Close relatives are usually placed well, deep
branches often not: on published data about half of the branches of a sequence-based tree were found. If you have such
a tree, give that to *Flag isolated hits* instead. Given here, it is rooted, pruned to your genomes and drawn.
    ]]></help>
    <citations>
        <expand macro="abeln_citation"/>
        <citation type="bibtex">@article{saitou1987,
            author = {Saitou, Naruya and Nei, Masatoshi},
            title = {The neighbor-joining method: a new method for reconstructing phylogenetic trees},
            journal = {Molecular Biology and Evolution}, volume = {4}, number = {4}, pages = {406--425}, year = {1987},
            doi = {10.1093/oxfordjournals.molbev.a040454}}</citation>
    </citations>
</tool>
