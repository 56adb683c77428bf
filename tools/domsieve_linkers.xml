<tool id="domsieve_linkers" name="Predict linkers and cut proteins" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>at the boundaries of their domains (domsieve)</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <edam_operations>
        <edam_operation>operation_0246</edam_operation>
    </edam_operations>
    <!-- biotite 1.6.0 needs numpy < 2.4. -->
    <expand macro="requirements" numpy="2.3.5">
        <expand macro="biopython"/>
        <requirement type="package" version="1.6.0">biotite</requirement>
        <expand macro="numba"/>
    </expand>
    <command detect_errors="exit_code"><![CDATA[
        $give('--alignments', $alignments)
        $give('--hits', $evidence.hits)
        @DOMSIEVE@ linkers @RUN_OPTIONS@
        --manifest '$manifest'
        --method $method
        --structures-manifest '$structures_manifest'
        --pae-manifest '$pae_manifest'
        --b-factors $advanced.b_factors
        --domains-manifest '$domains_manifest'
        --cut $cut
        $no_residues
        $each_line('--show', $drawing.show)
        --show-first $drawing.show_first
        $learning.evaluate
        $learning.fit
        --window $learning.window
        --iterations $learning.iterations
        --seed $learning.seed
        #if str($advanced.threshold)
            --threshold $advanced.threshold
        #end if
        --min-piece $advanced.min_piece
        #if $advanced.analysis
            --analysis='$advanced.analysis'
        #end if
        #if str($advanced.domain_evalue)
            --domain-evalue $advanced.domain_evalue
        #end if
        $figures
    ]]></command>
    <configfiles>
        <expand macro="manifest" datasets="getVar('given.inputs', None)"/>
        <expand macro="manifest" name="structures_manifest" datasets="evidence.structures"/>
        <expand macro="manifest" name="pae_manifest" datasets="evidence.pae"/>
        <expand macro="manifest" name="domains_manifest" datasets="reference.domains"/>
    </configfiles>
    <inputs>
        <conditional name="given">
            <param name="kind" type="select" label="Where is your input?">
                <option value="datasets" selected="true">In one or several datasets</option>
                <option value="collection">In a collection</option>
                <option value="structures">Only in the structures below</option>
            </param>
            <when value="datasets">
                <param name="inputs" type="data" format="@PROTEOMES@" multiple="true" label="Proteins" help="Full-length proteins: one dataset, or one per genome."/>
            </when>
            <when value="collection">
                <param name="inputs" type="data_collection" collection_type="list" format="@PROTEOMES@" label="Proteins" help="Full-length proteins, one dataset per genome."/>
            </when>
            <when value="structures"/>
        </conditional>
        <param argument="--method" type="select" label="Method"
               help="Evidence needs structures, known domains or hits, below. Most linkers of the sequence-only methods are false positives.">
            <option value="evidence" selected="true">Evidence: structures, known domains and homologues</option>
            <option value="network">Sequence only: neural network</option>
            <option value="hmm">Sequence only: hidden Markov model over the linker index</option>
            <option value="index">Sequence only: linker index</option>
        </param>
        <section name="evidence" title="Structures and homologues" expanded="true">
            <param argument="--structures" type="data" format="pdb,cif,txt" multiple="true" optional="true" label="Structures"
                   help="PDB or mmCIF, experimental or predicted. They are matched to the proteins by sequence."/>
            <param argument="--pae" type="data" format="json,txt" multiple="true" optional="true" label="Predicted aligned errors (PAE)"
                   help="JSON from AlphaFold or ColabFold. With several structures, keep the original file names or name each after its structure."/>
            <param argument="--hits" type="data" format="@TABLES@" optional="true" label="Hits of the proteins on their homologues"
                   help="'Hits' from 'Search proteins', or the 12 columns of BLAST or DIAMOND."/>
        </section>
        <param argument="--alignments" type="data" format="@ALIGNMENTS@" optional="true" label="Alignments of the proteins' families"
               help="Optional, as from 'Align families'. They refine the sequence-based probabilities."/>
        <section name="reference" title="Known domains" expanded="true">
            <expand macro="domains"/>
        </section>
        <param argument="--cut" type="select" label="Cut the proteins into pieces?"
               help="The pieces can be searched and clustered, which gives families of domains.">
            <option value="none" selected="true">No</option>
            <option value="domains">Between their known domains</option>
            <option value="both">Between known domains, and at predicted linkers elsewhere</option>
            <option value="linkers">At predicted linkers</option>
        </param>
        <param argument="--no-residues" type="boolean" truevalue="--no-residues" falsevalue="" checked="false"
               label="Leave out the table of every residue" help="It takes about 200 MB for 20,000 proteins."/>
        <expand macro="figures_switch"/>
        <section name="drawing" title="Proteins to draw" expanded="false">
            <expand macro="names" argument="--show" label="Proteins" help="One identifier a line."/>
            <param argument="--show-first" type="integer" value="3" min="0" max="200" label="If you name none, draw this many"
                   help="In the order of their names, those with a predicted linker first."/>
        </section>
        <section name="learning" title="Learn from the known domains" expanded="false">
            <param argument="--evaluate" type="boolean" truevalue="--evaluate" falsevalue="" checked="false"
                   label="Measure each sequence-only method's accuracy on these proteins" help="By five-fold cross-validation. It needs the domains of a whole proteome."/>
            <param argument="--fit" type="boolean" truevalue="--fit" falsevalue="" checked="false"
                   label="Fit the linker index to these proteins" help="In place of the published index. For the index and its hidden Markov model."/>
            <param argument="--window" type="integer" value="9" min="1" max="101" label="Average a fitted index over this many residues">
                <validator type="expression" message="Use an odd number: the window is centred on a residue">int(value) % 2 == 1</validator>
            </param>
            <param argument="--iterations" type="integer" value="200" min="20" label="Iterations of the Gibbs sampler"
                   help="It trains the hidden Markov model. The first quarter are discarded."/>
            <expand macro="seed" of="random numbers"/>
        </section>
        <section name="advanced" title="Advanced options" expanded="false">
            <param argument="--threshold" type="float" optional="true" min="0" max="1" label="Minimum probability of a linker"
                   help="Leave it empty for 0.5, or with a sequence-only method for the point where sensitivity equals precision."/>
            <param argument="--min-piece" type="integer" value="50" min="1" label="A piece without a known domain has at least this many residues"/>
            <param argument="--b-factors" type="select" label="The structures' B-factor column holds">
                <option value="auto" selected="true">Detect automatically</option>
                <option value="plddt">A predicted model's pLDDT</option>
                <option value="ignore">Nothing of use</option>
            </param>
            <expand macro="analysis"/>
            <expand macro="domain_evalue"/>
        </section>
    </inputs>
    <outputs>
        <expand macro="pdf_output" when="figures and (drawing['show_first'] or (drawing['show'] or '').strip() or learning['evaluate'])"/>
        <expand macro="table_output" name="index" label="Fitted linker index">
            <filter>learning['fit']</filter>
        </expand>
        <expand macro="table_output" name="cutoffs" label="Sensitivity and precision by cut-off">
            <filter>learning['evaluate']</filter>
        </expand>
        <expand macro="table_output" name="accuracy" label="Accuracy of the methods">
            <filter>learning['evaluate']</filter>
        </expand>
        <expand macro="figure_output" name="accuracy" label="accuracy of the methods" when="figures and learning['evaluate']"/>
        <expand macro="table_output" name="residues" label="Linker probability of every residue">
            <filter>not no_residues</filter>
        </expand>
        <expand macro="table_output" name="pieces" label="Pieces and their places">
            <filter>cut != 'none'</filter>
        </expand>
        <collection name="cut_proteins" type="list" label="Cut proteins (${on_string})">
            <discover_datasets pattern="(?P&lt;designation&gt;.+)\.faa" directory="out/pieces" format="fasta"/>
            <filter>cut != 'none'</filter>
        </collection>
        <expand macro="table_output" name="structural_domains" label="Structural domains">
            <filter>evidence['structures']</filter>
        </expand>
        <expand macro="table_output" name="summary" label="Summary of the linkers"/>
        <expand macro="figures_output" name="protein" prefix="protein" label="linkers along the proteins"/>
        <expand macro="table_output" name="linkers" label="Predicted linkers"/>
    </outputs>
    <tests>
        <!-- A structure alone, with its PAE: two domains that meet after the 85th residue, which is numbered 95. -->
        <test expect_num_outputs="4">
            <conditional name="given">
                <param name="kind" value="structures"/>
            </conditional>
            <section name="evidence">
                <param name="structures" value="linkers/fusion.pdb" ftype="pdb"/>
                <param name="pae" value="linkers/fusion_pae.json" ftype="json"/>
            </section>
            <param name="figures" value="false"/>
            <output name="structural_domains" ftype="tabular">
                <assert_contents>
                    <has_n_lines n="3"/>
                    <has_line_matching expression="fusion\tA\t1\t11-9\d\t.*"/>
                </assert_contents>
            </output>
            <output name="linkers" ftype="tabular">
                <assert_contents>
                    <has_line_matching expression="fusion\t8\d\t.*\tstructure"/>
                </assert_contents>
            </output>
        </test>
        <!-- The network finds a linker that was planted at 111-124. -->
        <test expect_num_outputs="5">
            <conditional name="given">
                <param name="kind" value="datasets"/>
                <param name="inputs" value="linkers/alder.faa" ftype="fasta"/>
            </conditional>
            <param name="method" value="network"/>
            <output name="linkers" ftype="tabular">
                <assert_contents>
                    <has_line_matching expression="alder_barrel_globin\t\d+\t\d+\t(11[1-9]|12[0-4])\t0\.\d+\t[A-Z]+\talder\tsequence"/>
                </assert_contents>
            </output>
            <output name="residues" ftype="tabular">
                <assert_contents>
                    <has_line line="protein&#9;position&#9;probability"/>
                    <has_line_matching expression="alder_barrel_globin\t224\t0\.0\d+"/>
                </assert_contents>
            </output>
            <output_collection name="protein_figures" type="list" count="3">
                <element name="01_alder_barrel_globin" ftype="png">
                    <assert_contents>
                        <has_image_width min="1000"/>
                    </assert_contents>
                </element>
            </output_collection>
        </test>
        <!-- As in a workflow: a collection and its families' alignments give a collection of pieces with the same names. -->
        <test expect_num_outputs="4">
            <conditional name="given">
                <param name="kind" value="collection"/>
                <param name="inputs">
                    <collection type="list">
                        <element name="alder" value="linkers/alder.faa" ftype="fasta"/>
                        <element name="Café's $x;y" value="linkers/birch.faa" ftype="fasta"/>
                    </collection>
                </param>
            </conditional>
            <param name="alignments" value="linkers/families.sto" ftype="stockholm"/>
            <section name="reference">
                <param name="domains" value="linkers/domains.tsv" ftype="tabular"/>
            </section>
            <param name="cut" value="both"/>
            <param name="no_residues" value="true"/>
            <param name="figures" value="false"/>
            <output name="summary" ftype="tabular">
                <assert_contents>
                    <has_line line="proteins in an alignment&#9;28"/>
                    <has_line line="linkers from domains&#9;28"/>
                    <has_line line="pieces&#9;56"/>
                </assert_contents>
            </output>
            <output_collection name="cut_proteins" type="list" count="2">
                <element name="Café's $x;y" ftype="fasta">
                    <assert_contents>
                        <has_line line="&gt;birch_barrel_globin/118-224"/>
                    </assert_contents>
                </element>
            </output_collection>
        </test>
        <!-- The hidden Markov model, fitted and cross-validated. -->
        <test expect_num_outputs="9">
            <conditional name="given">
                <param name="kind" value="datasets"/>
                <param name="inputs" value="linkers/alder.faa" ftype="fasta"/>
            </conditional>
            <param name="method" value="hmm"/>
            <section name="reference">
                <param name="domains" value="linkers/domains.tsv" ftype="tabular"/>
            </section>
            <section name="drawing">
                <param name="show" value="alder_barrel_helix_knot"/>
            </section>
            <section name="learning">
                <param name="evaluate" value="true"/>
                <param name="fit" value="true"/>
                <param name="iterations" value="40"/>
            </section>
            <output name="index" ftype="tabular">
                <assert_contents>
                    <has_line_matching expression="P\t-1\.\d+"/>
                </assert_contents>
            </output>
            <output name="accuracy" ftype="tabular">
                <assert_contents>
                    <has_line_matching expression="hmm\t0\.9\d+\t.*"/>
                </assert_contents>
            </output>
            <output_collection name="protein_figures" type="list" count="1"/>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

Finds the boundaries between domains, and can cut proteins into pieces there. Pass the pieces to *Search proteins* and
*Cluster proteins* to get families of domains. By default a boundary is called only from evidence:

- a **structure**, split into compact domains by its contacts, and by its pLDDT and PAE if it is a predicted model;
- two adjacent **known domains**, as from *Assign domains*;
- **homologues** whose local alignments end at the same position, as from *Search proteins*.

**How far to trust it**

These figures are for data that was not used in training. A call is right if it is within 10 residues of a true boundary.

- From **structures**, 74% of the calls agree with CATH, and they find 40% of its boundaries. SCOP leaves many of those
  chains whole: 32% of the calls agree with it. Tightly packed domains are mostly missed.
- Between **Pfam domains**, 61% of the calls agree with CATH.
- From **homologues**, 51% of the calls in the yeast proteome agree with Pfam, and they find 4% of the boundaries.
- The **sequence-only methods** are mostly wrong: 7% of the network's calls agree with CATH, and it cuts 59% of
  single-domain proteins. The hidden Markov model's published 67% could not be reproduced.

**Results**

- **Predicted linkers**: each boundary, with its evidence and the probability that it is right within 10 residues.
- **Structural domains**: the residue ranges of each domain, in the structure's own numbering.
- **Linker probability of every residue**, and **figures** of it along a few proteins.
- **Cut proteins**: FASTA for each genome. A piece is called ``protein/start-end``; an uncut protein keeps its name.
  Every residue is in exactly one piece. **Pieces and their places** lists them, with their domains.
- **Accuracy of the methods**, if you ask for it: how well each finds the linkers between your known domains.
    ]]></help>
    <citations>
        <expand macro="elsik_citation"/>
    </citations>
</tool>
