<tool id="domsieve_orthogroups" name="Find orthogroups" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>of proteomes, with the single-copy core and a species tree (domsieve)</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <edam_operations>
        <edam_operation>operation_0540</edam_operation>
    </edam_operations>
    <expand macro="requirements">
        <expand macro="biopython"/>
        <expand macro="joblib"/>
        <expand macro="pyhmmer"/>
        <requirement type="package" version="0.7.0">pyfamsa</requirement>
        <requirement type="package" version="2.2.9">diamond</requirement>
        <requirement type="package" version="2.17.0">blast</requirement>
    </expand>
    <command detect_errors="exit_code"><![CDATA[
        $give('--species-tree', $species_tree)
        $give('--genes', $genes)
        $give('--clusters', $advanced.clusters)
        @DOMSIEVE@ orthogroups @RUN_OPTIONS@
        --manifest '$manifest'
        $each_line('--show', $show)
        --show-first $advanced.show_first
        --engine $advanced.engine
        --sensitivity $advanced.sensitivity
        $advanced.all_trees
        $advanced.no_paralogs
        --bootstrap $advanced.bootstrap
        --seed $advanced.seed
        $figures
        ## Two genomes give no species tree.
        && touch out/species_tree.nwk out/selected_orthologs.tsv
    ]]></command>
    <configfiles>
        <expand macro="manifest"/>
    </configfiles>
    <inputs>
        <expand macro="datasets_or_collection" format="@FASTA@" label="Proteomes"
                help="Protein FASTA, one dataset for each genome. Each genome is named after its dataset."/>
        <expand macro="names" argument="--show" label="Proteins of interest"
                help="Identifiers or accessions, one a line. Each gets a table of its orthologues, and its gene tree."/>
        <param argument="--species-tree" type="data" format="@TREES@" optional="true" label="Species tree"
               help="Without one, it is estimated. With one, a node that contradicts it is a duplication too. So is a horizontal transfer: for bacteria and archaea, omit it."/>
        <expand macro="genes"/>
        <expand macro="figures_switch"/>
        <section name="advanced" title="Advanced options" expanded="false">
            <param argument="--clusters" type="data" format="@TABLES@" optional="true" label="Existing families of these proteins"
                   help="From 'Cluster proteins' or another program. They replace the search."/>
            <param argument="--engine" type="select" label="Search program">
                <option value="auto" selected="true">DIAMOND if it is installed, else phmmer</option>
                <option value="phmmer">phmmer</option>
                <option value="diamond">DIAMOND</option>
                <option value="blastp">BLAST+ blastp</option>
            </param>
            <param argument="--sensitivity" type="select" label="DIAMOND's mode for the search between genomes">
                <option value="fast">fast</option>
                <option value="mid-sensitive">mid-sensitive</option>
                <option value="sensitive" selected="true">sensitive</option>
                <option value="more-sensitive">more-sensitive</option>
                <option value="very-sensitive">very-sensitive</option>
                <option value="ultra-sensitive">ultra-sensitive</option>
            </param>
            <param argument="--all-trees" type="boolean" truevalue="--all-trees" falsevalue="" checked="false" label="Build a gene tree for every family"
                   help="Otherwise trees that cannot affect a result are skipped, such as those with one gene per genome."/>
            <param argument="--no-paralogs" type="boolean" truevalue="--no-paralogs" falsevalue="" checked="false" label="List only the pairs of orthologues"/>
            <param argument="--show-first" type="integer" value="4" min="0" max="100" label="Without proteins of interest, draw this many of the gene trees with most duplications"/>
            <param argument="--bootstrap" type="integer" value="100" min="0" label="Bootstrap replicates of the species tree"/>
            <expand macro="seed" of="bootstrap"/>
        </section>
    </inputs>
    <outputs>
        <expand macro="pdf_output"/>
        <expand macro="figures_output" name="family" prefix="family" label="gene trees"/>
        <expand macro="figure_output" name="species" label="orthologues between species"/>
        <expand macro="figure_output" name="pangenome" label="core, shell and unique genes"/>
        <data name="gene_trees" format="nhx" from_work_dir="out/gene_trees.nhx" label="Gene trees (${on_string})"/>
        <expand macro="table_output" name="families" label="Duplications in each family"/>
        <expand macro="table_output" name="pairs" label="Pairs of orthologues and paralogues"/>
        <data name="core_partitions" format="txt" from_work_dir="out/core_partitions.txt" label="Partitions of the core alignment (${on_string})"/>
        <data name="core" format="fasta" from_work_dir="out/core.fasta" label="Single-copy core alignment (${on_string})"/>
        <data name="species_newick" format="newick" from_work_dir="out/species_tree.nwk" label="Species tree (${on_string})"/>
        <expand macro="table_output" name="counts" label="Orthogroups by genomes"/>
        <expand macro="table_output" name="orthogroups_by_genome" label="Orthogroups in OrthoFinder's layout"/>
        <expand macro="table_output" name="orthogroups" label="Proteins and their orthogroups"/>
        <expand macro="table_output" name="summary" label="Summary of the orthogroups"/>
        <expand macro="table_output" name="orthogroup_summary" label="Orthogroups"/>
        <expand macro="table_output" name="selected_orthologs" label="Orthologues of the proteins of interest">
            <filter>show</filter>
        </expand>
    </outputs>
    <tests>
        <!-- Four simulated proteomes, and a protein from a family with an ancient duplication. -->
        <test expect_num_outputs="16">
            <conditional name="given">
                <param name="kind" value="collection"/>
                <param name="inputs">
                    <collection type="list">
                        <element name="alder" value="orthologs/alder.faa" ftype="fasta"/>
                        <element name="birch" value="orthologs/birch.faa" ftype="fasta"/>
                        <element name="hazel" value="orthologs/hazel.faa" ftype="fasta"/>
                        <element name="oak" value="orthologs/oak.faa" ftype="fasta"/>
                    </collection>
                </param>
            </conditional>
            <param name="show" value="alder_f5a"/>
            <output name="orthogroups" ftype="tabular">
                <assert_contents>
                    <has_n_lines n="87"/>
                </assert_contents>
            </output>
            <output name="selected_orthologs" ftype="tabular">
                <assert_contents>
                    <has_text text="hazel_f5c&#9;hazel&#9;one-to-one"/>
                    <not_has_text text="hazel_f5a"/>
                </assert_contents>
            </output>
            <output name="core" ftype="fasta">
                <assert_contents>
                    <has_n_lines n="8"/>
                </assert_contents>
            </output>
            <output name="species_newick" ftype="newick">
                <assert_contents>
                    <has_text text="alder:"/>
                </assert_contents>
            </output>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

An orthogroup is the set of genes that descend from one gene in the last common ancestor of your genomes. This tool
searches the proteomes against each other, clusters them into families, builds each family's gene tree, and cuts it at
the duplications that predate that ancestor. Isoforms, and the parts of a split gene, count as one gene.

**Input**

One protein FASTA for each of two or more genomes. Product names are taken from the FASTA headers.

**Results**

- **Orthogroups**: a row for each, with its product, and whether it is *core* (in every genome), *unique* (in one) or
  *shell*.
- **Proteins and their orthogroups**: every protein once, singletons included. The same is in OrthoFinder's layout.
- **Orthogroups by genomes**: the counts, for *Build a genome tree*.
- **Single-copy core alignment** and its **partitions**, for IQ-TREE or RAxML.
- **Species tree**, by neighbour joining, with bootstrap percentages. It is empty for two genomes.
- **Pairs of orthologues and paralogues**, and the **gene trees** behind them.

**What it does not mean**

The estimated species tree is rooted at its midpoint, which may be wrong, and orthogroups depend on that root. For a
phylogeny to publish, run IQ-TREE on the core alignment. A gene that came by horizontal transfer looks like an
orthologue. One incomplete genome shrinks the core.
    ]]></help>
    <citations>
        <expand macro="elsik_citation"/>
    </citations>
</tool>
