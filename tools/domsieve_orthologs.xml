<tool id="domsieve_orthologs" name="Find orthologues" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>and paralogues, by gene trees or reciprocal best hits (domsieve)</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <edam_operations>
        <edam_operation>operation_0540</edam_operation>
    </edam_operations>
    <expand macro="requirements">
        <expand macro="biopython"/>
        <expand macro="joblib"/>
    </expand>
    <command detect_errors="exit_code"><![CDATA[
        $give('--species', $whose.get('species'))
        $give('--species-tree', $species_tree)
        $give('--genes', $genes)
        @DOMSIEVE@ orthologs @RUN_OPTIONS@
        --manifest '$manifest'
        --species-manifest '$species_manifest'
        $no_paralogs
        --format $advanced.format
        $advanced.no_rearrange
        $advanced.skip_bad
        $advanced.reroot
        $advanced.keep_root
        #if str($advanced.min_support)
            --min-support $advanced.min_support
        #end if
        --max-evalue $advanced.max_evalue
        #if $advanced.columns
            --columns='$advanced.columns'
        #end if
        $each_line('--show', $drawing.family)
        --show-first $drawing.top_families
        $figures
        ## Hits give no trees, and the form cannot know what a dataset holds.
        && touch out/families.tsv out/gene_trees.nhx out/orthogroups.tsv out/selected_orthologs.tsv
    ]]></command>
    <configfiles>
        <expand macro="manifest"/>
        <expand macro="manifest" name="species_manifest" datasets="whose.get('proteomes')"/>
    </configfiles>
    <inputs>
        <expand macro="datasets_or_collection" format="@ALIGNMENTS@,newick,nhx,tabular,tsv,csv,tabular.gz" label="Alignments of families, gene trees, or hits"
                help="Best is the output of 'Align families'. Hits give only reciprocal best hits, which make more errors."/>
        <conditional name="whose">
            <param name="source" type="select" label="Which species is each protein from?">
                <option value="recorded" selected="true">The input says: it is from Align families or Search proteins</option>
                <option value="table">A table says</option>
                <option value="datasets">I have a FASTA dataset for each species</option>
                <option value="collection">I have a collection with a FASTA dataset for each species</option>
            </param>
            <when value="recorded"/>
            <when value="table">
                <param argument="--species" type="data" format="@TABLES@" label="Table of protein and species"/>
            </when>
            <when value="datasets">
                <param name="proteomes" type="data" format="@PROTEOMES@" multiple="true" label="Proteomes" help="Each species is named after its dataset."/>
            </when>
            <when value="collection">
                <param name="proteomes" type="data_collection" collection_type="list" format="@PROTEOMES@" label="Proteomes" help="Each species is named after its dataset."/>
            </when>
        </conditional>
        <param argument="--species-tree" type="data" format="@TREES@" optional="true" label="Species tree"
               help="With one, a node that contradicts it is a duplication too. So is a horizontal transfer: for bacteria and archaea, do without."/>
        <expand macro="genes"/>
        <param argument="--no-paralogs" type="boolean" truevalue="--no-paralogs" falsevalue="" checked="false" label="List only the pairs of orthologues"/>
        <expand macro="figures_switch"/>
        <section name="drawing" title="Gene trees to draw" expanded="false">
            <expand macro="renamed_names" key="family" argument="--show" label="Families" help="Families, or the identifiers or accessions of proteins, one a line. A protein also gets a table of its orthologues."/>
            <param name="top_families" argument="--show-first" type="integer" value="4" min="0" max="100" label="If you name none, draw this many of those with the most duplications"/>
        </section>
        <section name="advanced" title="Advanced options" expanded="false">
            <param argument="--format" type="select" label="What the input is" help="With hits, choose Hits to be spared the empty outputs for trees.">
                <option value="auto" selected="true">Tell it from the content</option>
                <option value="alignments">Alignments</option>
                <option value="trees">Gene trees</option>
                <option value="hits">Hits</option>
            </param>
            <param argument="--no-rearrange" type="boolean" truevalue="--no-rearrange" falsevalue="" checked="false" label="Alignments: keep the trees as neighbour joining makes them"
                   help="Otherwise weak branches are changed where that saves duplications and losses, which makes fewer errors."/>
            <param argument="--skip-bad" type="boolean" truevalue="--skip-bad" falsevalue="" checked="false" label="Alignments: leave out those that cannot be read"/>
            <param argument="--reroot" type="boolean" truevalue="--reroot" falsevalue="" checked="false" label="Gene trees: ignore their roots"
                   help="Otherwise a root is replaced only if another implies fewer duplications and losses."/>
            <param argument="--keep-root" type="boolean" truevalue="--keep-root" falsevalue="" checked="false" label="Gene trees: keep their roots"
                   help="Choose it if they were rooted by an outgroup."/>
            <param argument="--min-support" type="float" optional="true" min="0" max="100" label="Gene trees: minimum support, in percent, of a branch that makes a duplication"
                   help="Leave it empty for 70 if the trees have support values. 0 keeps all branches."/>
            <param argument="--max-evalue" type="float" value="1e-5" min="0" label="Hits: use those with an E-value of at most"/>
            <expand macro="columns" label="Hits: their columns"/>
        </section>
    </inputs>
    <outputs>
        <expand macro="pdf_output"/>
        <expand macro="figures_output" name="family" prefix="family" label="gene trees" when="figures and advanced['format'] != 'hits'"/>
        <expand macro="figure_output" name="species" label="orthologues between species"/>
        <data name="gene_trees" format="nhx" from_work_dir="out/gene_trees.nhx" label="Gene trees (${on_string})">
            <filter>advanced['format'] != 'hits'</filter>
        </data>
        <expand macro="table_output" name="families" label="Duplications in each family">
            <filter>advanced['format'] != 'hits'</filter>
        </expand>
        <expand macro="table_output" name="orthogroups" label="Proteins and their orthogroups">
            <filter>advanced['format'] != 'hits'</filter>
        </expand>
        <expand macro="table_output" name="selected_orthologs" label="Orthologues of the proteins of interest">
            <filter>drawing['family']</filter>
        </expand>
        <expand macro="table_output" name="proteins" label="Orthologues of each protein, counted"/>
        <expand macro="table_output" name="summary" label="Summary of the orthologues"/>
        <expand macro="table_output" name="pairs" label="Pairs of orthologues and paralogues"/>
    </outputs>
    <tests>
        <!-- The output of Align families needs nothing else. -->
        <test expect_num_outputs="10">
            <conditional name="given">
                <param name="kind" value="datasets"/>
                <param name="inputs" value="orthologs/alignments.sto" ftype="stockholm"/>
            </conditional>
            <section name="drawing">
                <param name="family" value="alder_f5a"/>
            </section>
            <output name="pairs" ftype="tabular">
                <assert_contents>
                    <has_line line="alder_f5a&#9;hazel_f5c&#9;alder&#9;hazel&#9;ortholog&#9;tree&#9;F01&#9;one-to-one&#9;"/>
                    <has_text text="alder_f5a&#9;hazel_f5a&#9;alder&#9;hazel&#9;paralog"/>
                </assert_contents>
            </output>
            <output name="gene_trees" ftype="nhx">
                <assert_contents>
                    <has_n_lines n="12"/>
                    <has_text text="NHX:D=Y"/>
                </assert_contents>
            </output>
            <output_collection name="family_figures" type="list" count="1">
                <element name="01_F01" ftype="png">
                    <assert_contents>
                        <has_image_height min="500"/>
                    </assert_contents>
                </element>
            </output_collection>
        </test>
        <!-- A ready gene tree, with a table of species and a species tree. Wheat-2 beside rice agrees with it. -->
        <test expect_num_outputs="6">
            <conditional name="given">
                <param name="kind" value="datasets"/>
                <param name="inputs" value="orthologs/plant_genes.nwk" ftype="newick"/>
            </conditional>
            <conditional name="whose">
                <param name="source" value="table"/>
                <param name="species" value="orthologs/plant_species.tsv" ftype="tabular"/>
            </conditional>
            <param name="species_tree" value="orthologs/plant_species.nwk" ftype="newick"/>
            <param name="no_paralogs" value="true"/>
            <param name="figures" value="false"/>
            <output name="pairs" ftype="tabular">
                <assert_contents>
                    <has_text text="Maize-1&#9;Wheat-1&#9;Maize&#9;Wheat&#9;ortholog"/>
                    <not_has_text text="paralog"/>
                </assert_contents>
            </output>
            <output name="summary" ftype="tabular">
                <assert_contents>
                    <has_line line="duplications&#9;2"/>
                    <has_line line="species tree&#9;as given"/>
                </assert_contents>
            </output>
        </test>
        <!-- Hits are told from their content, and a collection of proteomes names the species. -->
        <test expect_num_outputs="9">
            <conditional name="given">
                <param name="kind" value="datasets"/>
                <param name="inputs" value="orthologs/hits.tsv" ftype="tabular"/>
            </conditional>
            <conditional name="whose">
                <param name="source" value="collection"/>
                <param name="proteomes">
                    <collection type="list">
                        <element name="Alnus glutinosa" value="orthologs/alder.faa" ftype="fasta"/>
                        <element name="birch" value="orthologs/birch.faa" ftype="fasta"/>
                        <element name="hazel" value="orthologs/hazel.faa" ftype="fasta"/>
                        <element name="oak" value="orthologs/oak.faa" ftype="fasta"/>
                    </collection>
                </param>
            </conditional>
            <output name="pairs" ftype="tabular">
                <assert_contents>
                    <has_text text="alder_f5a&#9;hazel_f5c&#9;Alnus glutinosa&#9;hazel&#9;ortholog&#9;rbh"/>
                </assert_contents>
            </output>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

Orthologues are genes that a speciation separated; paralogues are genes that a duplication separated. Orthologues are
the more likely to do the same job.

From **alignments**, this tool builds a tree for each family, roots it to imply the fewest duplications, and marks each
node as a speciation or a duplication. From ready **gene trees** it does the last two steps. From **hits** it finds
reciprocal best hits, which miss recent copies and are misled by fragments. On simulated families the trees made
between 5% and 34% as many errors as reciprocal best hits.

**Input**

To start from proteomes, use *Find orthogroups*.

Run *Search proteins*, *Cluster proteins* and *Align families* on one FASTA dataset for each species, and give the
alignments here. They already say which species each protein is from. Input from other programs needs a table of protein
and species, or the proteomes. Give all families in one job: together they show how the species are related, which
makes each tree better.

**Results**

- **Pairs of orthologues and paralogues**: every two proteins of a family. ``type`` says whether an orthologue is the
  only one in its species (one-to-one) or one of several copies.
- **Orthologues of each protein, counted**, with the isoform that stands for its gene.
- **Gene trees** in NHX, **Duplications in each family** and **Proteins and their orthogroups**. All are empty if the input is hits.
- **Figures** of some gene trees, and of how many orthologues each two species share.

**What it does not mean**

Only proteins of one family are paired, so a family that the clustering split loses orthologues. If each of two species
lost a different copy, the remaining paralogues look like orthologues. So does a gene that came by horizontal transfer.
Orthology makes a shared function likely, not certain.
    ]]></help>
    <citations>
        <expand macro="elsik_citation"/>
    </citations>
</tool>
