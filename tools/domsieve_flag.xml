<tool id="domsieve_flag" name="Flag isolated hits" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>and tell which existing domain hits to trust (domsieve)</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <edam_operations>
        <edam_operation>operation_2428</edam_operation>
    </edam_operations>
    <expand macro="requirements">
        <expand macro="biopython"/>
    </expand>
    <command detect_errors="exit_code"><![CDATA[
        @CONTENT_DATASETS@
        $give('--tree', $genome_tree.get('tree'))
        $give('--completeness', $trusting.completeness)
        @DOMSIEVE@ flag @RUN_OPTIONS@
        @CONTENT_INPUTS@
        @JUDGING@
        --decoys-manifest '$decoys_manifest'
        --proteomes-manifest '$proteomes_manifest'
        #if str($trusting.min_confidence)
            --min-confidence $trusting.min_confidence
        #end if
        #if str($decoys_hits.max_fdr)
            --max-fdr $decoys_hits.max_fdr
        #end if
        $each_line('--show', $drawing.family)
        --show-first $drawing.top_families
        $figures
    ]]></command>
    <configfiles>
        <expand macro="manifest"/>
        <expand macro="manifest" name="decoys_manifest" datasets="decoys_hits.decoys"/>
        <expand macro="manifest" name="proteomes_manifest" datasets="labels.proteomes"/>
        <expand macro="manifest" name="second_manifest" datasets="second_hits.second"/>
    </configfiles>
    <inputs>
        <expand macro="datasets_or_collection" format="@TABLES@" label="Domain hits, weak ones included"
                help="One dataset for each genome, or one table with a genome column."/>
        <expand macro="judging_params"/>
        <section name="trusting" title="Which weak hits to trust" expanded="false">
            <param argument="--min-confidence" type="float" optional="true" min="0" max="1" label="Minimum confidence of an added hit"
                   help="Leave it empty for a false discovery rate of 0.01 if there are decoys, and otherwise for 0.9."/>
            <param argument="--completeness" type="data" format="@TABLES@" optional="true" label="Completeness of the genomes"
                   help="The table of CheckM or CheckM2. That a partial genome lacks a family then counts for less."/>
        </section>
        <expand macro="further_hits" name="decoys" title="Decoys, to measure the false discovery rate" label="Decoy hits"
                help="From 'Assign domains', for the same genomes. They give each addition a q-value.">
            <param argument="--max-fdr" type="float" optional="true" min="0" max="1" label="False discovery rate among the added hits"
                   help="Leave it empty for 0.01. If set, it replaces the minimum confidence."/>
        </expand>
        <expand macro="further_hits" name="second" title="A second method's hits" label="Hits of a second method in the same genomes"
                help="Only families that both methods find in a genome then vouch for its relatives. Name the datasets as those of the first method."/>
        <section name="labels" title="Proteomes, for product names" expanded="false">
            <param argument="--proteomes" type="data" format="@PROTEOMES@" multiple="true" optional="true" label="The proteomes that were searched"
                   help="One dataset for each genome, named as in the hits. They add products, and the proteins without domains, to the architectures."/>
        </section>
        <expand macro="figures_switch"/>
        <section name="drawing" title="Families to draw on the tree" expanded="false">
            <expand macro="renamed_names" key="family" argument="--show" label="Families" help="Accessions or names, one a line, such as PF00069."/>
            <param name="top_families" argument="--show-first" type="integer" value="4" min="0" max="100" label="If you name none, draw this many of the most flagged"/>
        </section>
        <expand macro="reading_section"/>
        <section name="advanced" title="Advanced options" expanded="false">
            <expand macro="rule_params"/>
        </section>
    </inputs>
    <outputs>
        <expand macro="pdf_output"/>
        <data name="tree_used" format="newick" from_work_dir="out/tree.nwk" label="Tree that was used (${on_string})"/>
        <expand macro="figure_output" name="tree" label="tree that was used"/>
        <expand macro="figures_output" name="family" prefix="family" label="families on the tree"/>
        <expand macro="figure_output" name="genomes" label="flags in each genome"/>
        <expand macro="figure_output" name="evalues" label="E-values of isolated hits"/>
        <expand macro="figure_output" name="confidence" label="confidence in weak hits"/>
        <expand macro="table_output" name="missing" label="Families that the search likely missed"/>
        <expand macro="table_output" name="genomes" label="Genomes and their flags"/>
        <expand macro="table_output" name="families" label="Families and their gains and losses"/>
        <expand macro="table_output" name="occurrences" label="Each family in each genome"/>
        <expand macro="table_output" name="kept" label="Kept hits"/>
        <expand macro="table_output" name="flagged" label="Flagged hits"/>
        <expand macro="domain_outputs"/>
        <expand macro="table_output" name="trusted" label="Trusted hits"/>
        <expand macro="table_output" name="summary" label="Summary of the flags"/>
        <expand macro="result_output"/>
    </outputs>
    <tests>
        <!-- One real table with the defaults: the tree is built, and every table and figure arrives. -->
        <test expect_num_outputs="26">
            <conditional name="given">
                <param name="kind" value="datasets"/>
                <param name="inputs" value="example.tsv.gz" ftype="tabular"/>
            </conditional>
            <output name="flagged" ftype="tabular">
                <assert_contents>
                    <has_line line="genome&#9;protein&#9;family&#9;evalue&#9;score&#9;start&#9;end&#9;reason&#9;other_genomes"/>
                    <has_text text="&#9;weak, isolated&#9;"/>
                </assert_contents>
            </output>
            <output name="genomes" ftype="tabular">
                <assert_contents>
                    <has_n_lines n="25"/>
                </assert_contents>
            </output>
            <output name="evalues_figure" ftype="png">
                <assert_contents>
                    <has_image_height min="800"/>
                </assert_contents>
            </output>
            <output_collection name="family_figures" type="list" count="4"/>
        </test>
        <!-- Several hmmsearch datasets and a tree: the planted weak hit is flagged, the planted transfer is not. -->
        <test expect_num_outputs="26">
            <conditional name="given">
                <param name="kind" value="datasets"/>
                <param name="inputs" ftype="txt" value="hmmsearch/alder.domtblout,hmmsearch/birch.domtblout,hmmsearch/hazel.domtblout,hmmsearch/oak.domtblout,hmmsearch/pine.domtblout,hmmsearch/spruce.domtblout"/>
            </conditional>
            <conditional name="genome_tree">
                <param name="source" value="given"/>
                <param name="tree" value="simulated_tree.nwk" ftype="newick"/>
                <param name="root" value="keep"/>
            </conditional>
            <section name="drawing">
                <param name="family" value="planted_weak"/>
            </section>
            <output name="occurrences">
                <assert_contents>
                    <has_line_matching expression="alder\tplanted_weak\t1\t0\.\d+\t1\tyes\t\tyes\t0\.[0-7]\d*\tno"/>
                    <has_line_matching expression="pine\tplanted_transfer\t1\t\S+e-\d+\t1\tyes\t\tno\t1\tyes"/>
                </assert_contents>
            </output>
            <output name="summary">
                <assert_contents>
                    <not_has_text text="alder.domtblout"/>
                </assert_contents>
            </output>
            <output_collection name="family_figures" type="list" count="1">
                <element name="01_planted_weak" ftype="png">
                    <assert_contents>
                        <has_image_width min="1000"/>
                    </assert_contents>
                </element>
            </output_collection>
        </test>
        <!-- One PSI-BLAST search of all genomes, with every side table and setting reaching the command. -->
        <test expect_num_outputs="18">
            <conditional name="given">
                <param name="kind" value="datasets"/>
                <param name="inputs" value="psiblast.tsv" ftype="tabular"/>
            </conditional>
            <conditional name="genome_tree">
                <param name="source" value="built"/>
                <section name="building">
                    <param name="distance" value="dice"/>
                </section>
            </conditional>
            <param name="weak_evalue" value="0"/>
            <param name="figures" value="false"/>
            <section name="reading">
                <param name="format" value="psiblast"/>
                <param name="family_map" value="query_families.tsv" ftype="tabular"/>
                <param name="genes" value="proteins.tsv" ftype="tsv"/>
                <param name="protein_genomes" value="proteins.tsv" ftype="tsv"/>
            </section>
            <section name="advanced">
                <param name="max_copies" value="2"/>
                <param name="base_evalue" value="1e-5"/>
                <param name="gain_cost" value="3"/>
                <param name="loss_cost" value="1.5"/>
                <param name="outgroup" value="pine&#10;spruce"/>
            </section>
            <output name="flagged">
                <assert_contents>
                    <has_text_matching expression="pine\tpine_\d+\tplanted_transfer\t"/>
                </assert_contents>
            </output>
            <output name="summary">
                <assert_contents>
                    <has_line line="weak E-value&#9;0"/>
                    <has_line line="most copies&#9;2"/>
                    <has_line line="base E-value&#9;1e-05"/>
                    <has_line line="gain cost&#9;3"/>
                    <has_line line="loss cost&#9;1.5"/>
                    <has_line line="distance&#9;dice"/>
                    <has_line line="root&#9;outgroup pine, spruce"/>
                </assert_contents>
            </output>
        </test>
        <!-- With decoys and completeness: the faint member of a shared family is trusted; the faint stray and the faint copy are not. -->
        <test expect_num_outputs="18">
            <conditional name="given">
                <param name="kind" value="datasets"/>
                <param name="inputs" value="assign/assignments.tsv" ftype="tabular"/>
            </conditional>
            <section name="trusting">
                <param name="completeness" value="assign/checkm2.tsv" ftype="tabular"/>
            </section>
            <section name="labels">
                <param name="proteomes" ftype="fasta" value="assign/alder.faa,assign/birch.faa,assign/hazel.faa,assign/oak.faa,assign/pine.faa,assign/spruce.faa"/>
            </section>
            <section name="decoys_hits">
                <param name="decoys" value="assign/decoys.tsv" ftype="tabular"/>
            </section>
            <param name="figures" value="false"/>
            <output name="trusted" ftype="tabular">
                <assert_contents>
                    <has_text text="weak, supported" n="1"/>
                    <has_text text="birch_weak_faint_in_birch"/>
                    <not_has_text text="cousin_of_core_1"/>
                </assert_contents>
            </output>
            <output name="occurrences">
                <assert_contents>
                    <has_text text="flagged&#9;confidence&#9;qvalue"/>
                </assert_contents>
            </output>
            <output name="architectures">
                <assert_contents>
                    <has_line_matching expression="pine\tpine_backwards\t.*\t\d+\t\t0"/>
                </assert_contents>
            </output>
            <output name="missing">
                <assert_contents>
                    <has_line_matching expression="oak\tlost_in_oak\t3\t5\t0\.8\t"/>
                </assert_contents>
            </output>
        </test>
        <!-- A collection with a genome that the tree lacks fails, naming its near match and the way on. -->
        <test expect_failure="true" expect_exit_code="2">
            <conditional name="given">
                <param name="kind" value="collection"/>
                <param name="inputs">
                    <collection type="list">
                        <element name="alder" value="hmmsearch/alder.domtblout" ftype="txt"/>
                        <element name="birch" value="hmmsearch/birch.domtblout" ftype="txt"/>
                        <element name="sprucee" value="hmmsearch/spruce.domtblout" ftype="txt"/>
                    </collection>
                </param>
            </conditional>
            <conditional name="genome_tree">
                <param name="source" value="given"/>
                <param name="tree" value="simulated_tree.nwk" ftype="newick"/>
            </conditional>
            <assert_stderr>
                <has_text text="sprucee (close to spruce)"/>
                <has_text text="--skip-missing"/>
            </assert_stderr>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

It tells which of your existing domain hits to trust, and gives the results of **Annotate domains** without its search.
Hits that pass a gathering threshold are **trusted**; where a family has none, strong hits are. Weaker hits are added by
their **confidence**, which comes from the hit, the protein's other domains and the rest of your proteins.

It also applies the rule of Abeln et al. A family is **isolated** in a genome when every most parsimonious history has
that genome gaining it alone. Its hits there are **flagged** when it is isolated, found in only one gene, and weak.

**Input**

@CONTENT_INPUT_HELP@

**Keep the weak hits.** Use **Assign domains**, or hmmsearch or hmmscan with an E-value limit of about 1, without gathering thresholds.
PfamScan, InterProScan and eggNOG-mapper have already removed weak hits, and a matrix has no E-values, so they leave
little or nothing to flag. That does not mean that all their hits are right. The summary says how
many could be judged.

**Results**

@DOMAIN_OUTPUTS_HELP@
- **Flagged hits**: likely false by the rule above.
- **Kept hits**: all the others.
- **Each family in each genome**: its copies and best ``evalue``, and whether it is ``isolated`` (``margin`` above 0) and
  ``flagged``. A ``cluster_distance`` above 1 means far from the other genomes that have the family.
  ``confidence`` is the probability that it is not chance. With decoys, ``qvalue`` is the share of chance among the
  weak ones with at least that confidence.
- **Families that the search likely missed**: absent from a genome although all its closest relatives have them.
- **Families**: gains, losses and ``age``, from 0 (one genome) to 1 (the ancestor of all).
- **Genomes**: the flags in each. One that stands out may be contaminated, or have no close relative here.
- **Figures**: the E-values at which isolated hits become common, the flags in each genome, and single families on
  the tree.

**What it does not mean**

- **Flagged is not proven false.** A real family is isolated too after a horizontal transfer, in a contaminated
  assembly, or when the genome has no close relative in your data. Isolated hits with a *strong* E-value suggest
  transfer or contamination; they are marked, and never flagged.
- **Kept is not proven true.** It means only "not flagged". A chance hit stays when the family is common among the
  relatives, when the genome also has a strong copy, or when a near-identical genome repeats it.
- **Trusted means "not chance".** It may still be a true homologue that was given to the wrong one of two related
  families; decoys cannot measure that.
- The more genomes, the better: with a handful, most rare families look isolated.
    ]]></help>
    <citations>
        <expand macro="abeln_citation"/>
    </citations>
</tool>
