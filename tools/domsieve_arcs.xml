<tool id="domsieve_arcs" name="Find conserved motifs" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>by scoring the columns of alignments (domsieve ARCS)</description>
    <macros>
        <import>macros.xml</import>
        <xml name="odd_window" tokens="argument,value,label,help">
            <param argument="@ARGUMENT@" type="integer" value="@VALUE@" min="1" max="101" label="@LABEL@" help="@HELP@">
                <validator type="expression" message="Use an odd number: the window is centred on a column">int(value) % 2 == 1</validator>
            </param>
        </xml>
    </macros>
    <edam_operations>
        <edam_operation>operation_0448</edam_operation>
        <edam_operation>operation_0238</edam_operation>
    </edam_operations>
    <!-- biotite 1.6.0 needs numpy < 2.4. -->
    <expand macro="requirements" numpy="2.3.5">
        <expand macro="biopython"/>
        <requirement type="package" version="1.6.0">biotite</requirement>
    </expand>
    <command detect_errors="exit_code"><![CDATA[
        $give('--truth', $truth)
        $give('--structure', $structure)
        @DOMSIEVE@ arcs @RUN_OPTIONS@
        --manifest '$manifest'
        --score $score
        $each_line('--reference', $reference)
        $first_as_reference
        $each_line('--show', $drawing.show)
        --show-first $drawing.show_first
        --logos $drawing.logos
        --format $reading.format
        --alphabet $reading.alphabet
        $reading.skip_bad
        --neighbourhood $advanced.neighbourhood
        --smooth $advanced.smooth
        --gaps $advanced.gaps
        --max-peaks $advanced.max_peaks
        $figures
        #if $structure
            && find out -name grades.pdb -o -name grades.cif | xargs cat > '$graded_structure'
        #end if
    ]]></command>
    <configfiles>
        <expand macro="manifest"/>
    </configfiles>
    <inputs>
        <expand macro="datasets_or_collection" format="@ALIGNMENTS@" label="Alignments"
                help="Protein or nucleotide. A dataset may hold many alignments."/>
        <param argument="--score" type="select" label="Score"
               help="The motif finder points at a protein family's signature most often. ARCS is the published score. The evolutionary rate also grades every residue.">
            <option value="arcs" selected="true">ARCS</option>
            <option value="motif">Motif finder (trained on PROSITE families)</option>
            <option value="rate">Evolutionary rate of each residue, with ConSurf's grades</option>
            <option value="jsd">Jensen-Shannon divergence</option>
            <option value="logos">LOGOS</option>
            <option value="al2co">AL2CO entropy</option>
            <option value="al2co-unweighted">AL2CO entropy, without sequence weights</option>
            <option value="al2co-variance">AL2CO variance</option>
            <option value="al2co-variance-unweighted">AL2CO variance, without sequence weights</option>
            <option value="al2co-pairs">AL2CO sum of pairs</option>
            <option value="al2co-pairs-unweighted">AL2CO sum of pairs, without sequence weights</option>
        </param>
        <expand macro="names" argument="--reference" label="Also give the motifs' positions in this sequence"
                help="Its name in the alignment, such as P00533. For several alignments, one name a line."/>
        <param argument="--first-as-reference" type="boolean" truevalue="--first-as-reference" falsevalue="" checked="false"
               label="Give positions in the first sequence" help="For each alignment that has none of the sequences named above."/>
        <param argument="--structure" type="data" format="pdb,cif" optional="true" label="Structure of that sequence"
               help="Positions then follow its residue numbers, and you get a copy with conservation grades. If you name no sequence, the most similar one is used."/>
        <param argument="--truth" type="data" format="@TABLES@" optional="true" label="Known motifs"
               help="Only for testing which score finds them best. A table of alignment, start and end columns, or PROSITE patterns."/>
        <expand macro="figures_switch"/>
        <section name="drawing" title="Alignments that get a figure and a Jalview file" expanded="false">
            <expand macro="names" argument="--show" label="Alignments" help="Their names as in the table of peaks, one a line."/>
            <param argument="--show-first" type="integer" value="5" min="1" max="1000" label="If you name none, draw this many, in the order of their names"/>
            <param argument="--logos" type="integer" value="3" min="0" max="12" label="Draw sequence logos for this many peaks"/>
        </section>
        <section name="reading" title="How to read the input" expanded="false">
            <param argument="--format" type="select" label="Format"
                   help="The lower-case insertions of A2M and A3M are not columns. Choose FASTA to keep every column.">
                <option value="auto" selected="true">Tell it from the content</option>
                <option value="fasta">Aligned FASTA</option>
                <option value="a2m">A2M</option>
                <option value="a3m">A3M</option>
                <option value="stockholm">Stockholm</option>
                <option value="clustal">Clustal</option>
                <option value="msf">MSF</option>
                <option value="phylip">PHYLIP</option>
                <option value="nexus">NEXUS</option>
            </param>
            <param argument="--alphabet" type="select" label="Kind of sequence">
                <option value="auto" selected="true">Tell it from the letters</option>
                <option value="protein">Protein</option>
                <option value="dna">DNA</option>
                <option value="rna">RNA</option>
            </param>
            <param argument="--skip-bad" type="boolean" truevalue="--skip-bad" falsevalue="" checked="false"
                   label="Leave out bad alignments and go on" help="They are listed with the reasons. Otherwise one bad alignment stops the job."/>
        </section>
        <section name="advanced" title="Advanced options" expanded="false">
            <expand macro="odd_window" argument="--neighbourhood" value="7" label="Neighbourhood"
                    help="The odd number of columns that ARCS and the Jensen-Shannon divergence draw on."/>
            <expand macro="odd_window" argument="--smooth" value="3" label="Smoothing window"
                    help="The odd number of columns over which the score is averaged; 1 for none."/>
            <param argument="--gaps" type="select" label="Gaps">
                <option value="discount" selected="true">Lower a column's score by its share of gaps</option>
                <option value="letter">Count the gap as a letter, as in the paper (columns of gaps then score high)</option>
            </param>
            <param argument="--max-peaks" type="integer" value="0" min="0" label="List at most this many peaks for an alignment" help="0 lists all."/>
        </section>
    </inputs>
    <outputs>
        <expand macro="pdf_output"/>
        <collection name="jalview" type="list" label="Jalview annotations (${on_string})">
            <discover_datasets pattern="jalview_(?P&lt;designation&gt;.+)\.txt" directory="out" format="txt"/>
        </collection>
        <expand macro="table_output" name="skipped" label="Alignments left out">
            <filter>reading['skip_bad']</filter>
        </expand>
        <expand macro="table_output" name="motifs" label="Columns of the known motifs">
            <filter>truth</filter>
        </expand>
        <expand macro="table_output" name="ranks" label="Rank of each known motif">
            <filter>truth</filter>
        </expand>
        <expand macro="table_output" name="complexity" label="Accuracy by pattern complexity">
            <filter>truth</filter>
        </expand>
        <expand macro="table_output" name="accuracy" label="Accuracy of each score">
            <filter>truth</filter>
        </expand>
        <expand macro="figure_output" name="accuracy" label="accuracy of each score" when="figures and truth"/>
        <data name="chimerax" format="txt" from_work_dir="out/grades.cxc" label="ChimeraX script (${on_string})">
            <filter>structure</filter>
        </data>
        <data name="pymol" format="txt" from_work_dir="out/grades.pml" label="PyMOL script (${on_string})">
            <filter>structure</filter>
        </data>
        <data name="graded_structure" format_source="structure" label="Structure with grades as B-factors (${on_string})">
            <filter>structure</filter>
        </data>
        <expand macro="figures_output" name="grades" prefix="grades" label="conservation grades" when="figures and (structure or score == 'rate')"/>
        <expand macro="table_output" name="columns" label="Scores of the columns"/>
        <expand macro="table_output" name="summary" label="Summary of the column scores"/>
        <expand macro="figures_output" name="track" prefix="track" label="scores, peaks and logos"/>
        <expand macro="table_output" name="peaks" label="Peaks and their patterns"/>
    </outputs>
    <tests>
        <!-- One real family with the defaults: the top peak is the hypusine site of eIF-5A. -->
        <test expect_num_outputs="6">
            <conditional name="given">
                <param name="kind" value="datasets"/>
                <param name="inputs" value="motifs/PS00302.fasta" ftype="fasta"/>
            </conditional>
            <param name="reference" value="IF51_CHICK"/>
            <output name="peaks" ftype="tabular">
                <assert_contents>
                    <has_line_matching expression="PS00302\.fasta\t1\t70\t.*T-G-K-H-G.*\t13\t13\tIF51_CHICK\t50\t.*"/>
                </assert_contents>
            </output>
            <output name="columns" ftype="tabular">
                <assert_contents>
                    <has_n_lines n="182"/>
                    <has_line_matching expression="PS00302\.fasta\t70\tK\t1\t.*\t50\tK"/>
                </assert_contents>
            </output>
            <output_collection name="track_figures" type="list" count="1">
                <element name="01_PS00302.fasta" ftype="png">
                    <assert_contents>
                        <has_image_width min="1000"/>
                    </assert_contents>
                </element>
            </output_collection>
            <output_collection name="jalview" type="list" count="1">
                <element name="01_PS00302.fasta" ftype="txt">
                    <assert_contents>
                        <has_line line="JALVIEW_ANNOTATION"/>
                    </assert_contents>
                </element>
            </output_collection>
        </test>
        <!-- Many families in one file, the trained score, and known motifs. -->
        <test expect_num_outputs="11">
            <conditional name="given">
                <param name="kind" value="datasets"/>
                <param name="inputs" value="motifs/families.sto" ftype="stockholm"/>
            </conditional>
            <param name="score" value="motif"/>
            <param name="truth" value="motifs/truth.tsv" ftype="tabular"/>
            <section name="drawing">
                <param name="show_first" value="2"/>
                <param name="logos" value="1"/>
            </section>
            <output name="accuracy" ftype="tabular">
                <assert_contents>
                    <has_line line="arcs&#9;7&#9;5&#9;60&#9;80&#9;80"/>
                    <has_line_matching expression="motif\t\t5\t.*"/>
                </assert_contents>
            </output>
            <output name="ranks" ftype="tabular">
                <assert_contents>
                    <has_line line="PS00302&#9;&#9;motif&#9;&#9;1"/>
                </assert_contents>
            </output>
            <output name="accuracy_figure" ftype="png">
                <assert_contents>
                    <has_image_width min="1000"/>
                </assert_contents>
            </output>
            <output_collection name="track_figures" type="list" count="2"/>
        </test>
        <!-- A collection with RNA, an awkward name and a bad member. Options reach the command. -->
        <test expect_num_outputs="5">
            <conditional name="given">
                <param name="kind" value="collection"/>
                <param name="inputs">
                    <collection type="list">
                        <element name="Café's $x;y" value="motifs/rna.aln" ftype="clustal"/>
                        <element name="unaligned" value="motifs/proteins.fasta" ftype="fasta"/>
                    </collection>
                </param>
            </conditional>
            <param name="first_as_reference" value="true"/>
            <param name="figures" value="false"/>
            <section name="drawing">
                <param name="show" value="Café's $x;y"/>
            </section>
            <section name="reading">
                <param name="alphabet" value="rna"/>
                <param name="skip_bad" value="true"/>
            </section>
            <section name="advanced">
                <param name="neighbourhood" value="11"/>
                <param name="smooth" value="1"/>
                <param name="gaps" value="letter"/>
                <param name="max_peaks" value="1"/>
            </section>
            <output name="peaks">
                <assert_contents>
                    <has_n_lines n="2"/>
                    <has_line_matching expression="Café's \$x;y\t1\t3[01]\t.*G-G-G-A-C-U-G.*\trna01\t.*"/>
                </assert_contents>
            </output>
            <output name="skipped">
                <assert_contents>
                    <has_line_matching expression="unaligned\t.*the sequences are not aligned.*"/>
                </assert_contents>
            </output>
            <output name="summary">
                <assert_contents>
                    <has_line line="neighbourhood&#9;11"/>
                    <has_line line="smoothing window&#9;1"/>
                    <has_line line="gaps&#9;letter"/>
                </assert_contents>
            </output>
        </test>
        <!-- Rates on a structure, whose numbering starts at -5: the haem ligand of cytochrome c is His18. -->
        <test expect_num_outputs="10">
            <conditional name="given">
                <param name="kind" value="datasets"/>
                <param name="inputs" value="structures/alignments/d1cih__.afa" ftype="fasta"/>
            </conditional>
            <param name="score" value="rate"/>
            <param name="structure" value="structures/models/d1cih__.pdb.gz" ftype="pdb"/>
            <output name="columns">
                <assert_contents>
                    <has_line_matching expression="d1cih__\.afa\t23\tH\t.*\t9\tno\t18\tH\t\t23"/>
                </assert_contents>
            </output>
            <output name="graded_structure" ftype="pdb">
                <assert_contents>
                    <has_line_matching expression="ATOM.* CA  HIS    18 .* 1\.00  9\.00.*"/>
                </assert_contents>
            </output>
            <output name="pymol">
                <assert_contents>
                    <has_text text="color 0xa02560"/>
                </assert_contents>
            </output>
            <output_collection name="grades_figures" type="list" count="1"/>
        </test>
        <!-- Unaligned sequences fail with their name and the remedy. -->
        <test expect_failure="true" expect_exit_code="2">
            <conditional name="given">
                <param name="kind" value="datasets"/>
                <param name="inputs" value="motifs/proteins.fasta" ftype="fasta"/>
            </conditional>
            <assert_stderr>
                <has_text text="proteins.fasta"/>
                <has_text text="Align them first"/>
            </assert_stderr>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

Residues that matter for function change slowly, and they tend to lie together. This tool scores every column of an
alignment, ranks the peaks of that score, and describes each peak with a pattern and a sequence logo.

The score *Evolutionary rate* also grades each residue from 1 (variable) to 9 (conserved), using a phylogenetic tree
as Rate4Site and ConSurf do. To start from one sequence, use the workflow *Conserved residues*.

**Input**

Protein or nucleotide alignments: aligned FASTA, A2M, A3M, Stockholm, Clustal, MSF, PHYLIP or NEXUS. An alignment is
named after its dataset, or by its Stockholm ID where a dataset holds many. *Align families* makes such a dataset from a
clustering. Five or more diverse sequences work best: among close relatives everything is conserved.

To compare the scores on motifs that you know, add a table with the header ``alignment``, ``start``, ``end`` (columns of
the alignment), or ``alignment``, ``pattern``; or PROSITE patterns, one a line, to be looked for in every alignment.

**Results**

- **Peaks and their patterns**: the peaks of each alignment by rank, with summit (``column``), boundaries and a
  PROSITE-style pattern. ``matching`` says how many of the ``sequences`` that pattern matches there.
- **Figures**: the score along the alignment, with a logo for each top peak.
- **Scores of the columns**: ``score`` is the chosen score, smoothed. ``occupancy`` is the share of sequences with a residue.
  ``rate`` is higher for variable residues. Do not rely on a ``grade`` that has ``insufficient_data``.
- **Structure with grades as B-factors**: open it in PyMOL or ChimeraX, and run the script (save it as ``.pml`` or
  ``.cxc``) for ConSurf's colours. Residues without a grade have 0.
- **Jalview annotations**: open the alignment in Jalview, then *File, Load Features / Annotations*.
- **Accuracy of each score**, with known motifs: the percentage of alignments with a summit of the top one, two or
  three peaks inside a motif.

**What it does not mean**

A peak is a conserved region, not proof of a function. In PROSITE families, the family's signature is the highest ARCS
peak about half of the time, and among the top three about four times in five; the motif finder does better. It has
learnt from PROSITE, so its accuracy on PROSITE's own motifs is flattering, and it knows only proteins. A pattern
describes your sequences: it has not been tested against others.
    ]]></help>
    <citations>
        <citation type="bibtex">@article{song2006,
            author = {Song and others},
            title = {ARCS: an aggregated related column scoring scheme for aligned sequences},
            journal = {Bioinformatics}, volume = {22}, number = {19}, pages = {2326--2332}, year = {2006},
            doi = {10.1093/bioinformatics/btl398}}</citation>
        <citation type="bibtex">@article{pei2001,
            author = {Pei, J. and Grishin, N. V.},
            title = {AL2CO: calculation of positional conservation in a protein sequence alignment},
            journal = {Bioinformatics}, volume = {17}, pages = {700--712}, year = {2001}}</citation>
        <citation type="bibtex">@article{capra2007,
            author = {Capra, John A. and Singh, Mona},
            title = {Predicting functionally important residues from sequence conservation},
            journal = {Bioinformatics}, volume = {23}, number = {15}, pages = {1875--1882}, year = {2007},
            doi = {10.1093/bioinformatics/btm270}}</citation>
        <citation type="bibtex">@article{mayrose2004,
            author = {Mayrose, Itay and Graur, Dan and Ben-Tal, Nir and Pupko, Tal},
            title = {Comparison of site-specific rate-inference methods for protein sequences: empirical Bayesian methods are superior},
            journal = {Molecular Biology and Evolution}, volume = {21}, number = {9}, pages = {1781--1791}, year = {2004},
            doi = {10.1093/molbev/msh194}}</citation>
    </citations>
</tool>
