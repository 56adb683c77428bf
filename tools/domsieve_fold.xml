<tool id="domsieve_fold" name="Recognise folds" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>by searching a library of structures (domsieve)</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <edam_operations>
        <edam_operation>operation_0303</edam_operation>
    </edam_operations>
    <expand macro="requirements">
        <expand macro="biopython"/>
        <expand macro="numba"/>
        <expand macro="scipy"/>
    </expand>
    <command detect_errors="exit_code"><![CDATA[
        $give('--library', $library)
        $give('--alignments', $alignments)
        @DOMSIEVE@ fold @RUN_OPTIONS@ $figures
        --manifest '$manifest'
        --method $scoring.method
        #if $scoring.method == 'hmap'
            --hmap-form $scoring.hmap_form
        #end if
        --max-evalue $max_evalue
        --max-alignments $advanced.max_alignments
        --format $advanced.query_format
        --seed $advanced.seed
        --show-first $advanced.show_first
        $each_line('--show', $advanced.show)
    ]]></command>
    <configfiles>
        <expand macro="manifest"/>
    </configfiles>
    <inputs>
        <expand macro="datasets_or_collection" format="@ALIGNMENTS@" label="Queries"
                help="Protein FASTA, in which each sequence is a query. Or alignments, each with its query first: they find far more."/>
        <param argument="--library" type="data" format="zip,npz" label="Library of structures" help="From 'Build a fold library'."/>
        <param argument="--alignments" type="data" format="@ALIGNMENTS@" multiple="true" optional="true"
               label="Alignments for the sequences above"
               help="From 'Search proteins', with jackhmmer or PSI-BLAST. Each goes to the query that is its first sequence."/>
        <conditional name="scoring">
            <param argument="--method" type="select" label="Method" help="The four published methods are reimplementations, for comparison.">
                <option value="combined" selected="true">Combined (finds most)</option>
                <option value="3d-pssm">3D-PSSM</option>
                <option value="fugue">FUGUE</option>
                <option value="hmap">HMAP</option>
                <option value="agape">AGAPE</option>
            </param>
            <when value="combined"/>
            <when value="3d-pssm"/>
            <when value="fugue"/>
            <when value="hmap">
                <param argument="--hmap-form" type="select" label="Profiles of the templates">
                    <option value="12" selected="true">Each template's own: HMAP(1,2)</option>
                    <option value="123">Merged over each superfamily: HMAP(1,2,3)</option>
                </param>
            </when>
            <when value="agape"/>
        </conditional>
        <param argument="--max-evalue" type="float" value="10" min="1e-300" label="Report hits with an E-value of at most"
               help="The E-value is how many templates of other folds are expected to do as well for one query."/>
        <expand macro="figures_switch"/>
        <section name="advanced" title="Advanced options" expanded="false">
            <param argument="--max-alignments" type="integer" value="5" min="0" label="Alignments to write for each query"
                   help="The best hit of each further domain is written too."/>
            <expand macro="names" argument="--show" label="Queries to draw" help="One name a line."/>
            <param argument="--show-first" type="integer" value="10" min="0" max="500" label="If you name none, draw this many"/>
            <param name="query_format" argument="--format" type="select" label="What a dataset of queries holds">
                <option value="auto" selected="true">Tell it from the content</option>
                <option value="sequences">Sequences, each one a query</option>
                <option value="alignments">Alignments, each with its query first</option>
                <option value="a2m">Alignments in A2M, where lower case is an insertion</option>
            </param>
            <expand macro="seed" of="decoys"/>
        </section>
    </inputs>
    <outputs>
        <expand macro="pdf_output" when="figures and (advanced['show_first'] or advanced['show'])"/>
        <expand macro="figures_output" name="hit" prefix="hits" label="top hits along each query" when="figures and (advanced['show_first'] or advanced['show'])"/>
        <data name="aligned_table" format="tabular" from_work_dir="out/alignments.tsv" label="Alignments with the templates, as a table (${on_string})"/>
        <data name="aligned_text" format="txt" from_work_dir="out/alignments.txt" label="Alignments with the templates (${on_string})"/>
        <expand macro="table_output" name="assignments" label="Superfamily assignments"/>
        <expand macro="table_output" name="summary" label="Summary of fold recognition"/>
        <expand macro="table_output" name="hits" label="Hits of ${scoring.method}"/>
        <expand macro="table_output" name="queries" label="Best template of each query"/>
    </outputs>
    <tests>
        <!-- Proteomes: both domains of a fusion are assigned under their genome's name, and the named query is drawn. -->
        <test expect_num_outputs="8">
            <conditional name="given">
                <param name="kind" value="collection"/>
                <param name="inputs">
                    <collection type="list">
                        <element name="Café's $x;y" value="folds/alder.faa" ftype="fasta"/>
                        <element name="001" value="folds/oak.faa" ftype="fasta"/>
                    </collection>
                </param>
            </conditional>
            <param name="library" value="structures/library_v1.zip" ftype="zip"/>
            <section name="advanced">
                <param name="show" value="alder_fusion"/>
            </section>
            <output_collection name="hit_figures" type="list" count="1">
                <element name="01_alder_fusion" ftype="png">
                    <assert_contents>
                        <has_image_width min="800"/>
                    </assert_contents>
                </element>
            </output_collection>
            <output name="assignments">
                <assert_contents>
                    <has_line_matching expression="Café's \$x;y\talder_fusion\td\.9\.1\t.*\t2sdf\t?"/>
                    <has_line_matching expression="Café's \$x;y\talder_fusion\ta\.28\.3\t.*\t1A8O\t?"/>
                </assert_contents>
            </output>
            <output name="queries">
                <assert_contents>
                    <has_line_matching expression="oak_cyc\t001\t\d+\t1\t\w+\ta\.3\.1\.1\t.*"/>
                </assert_contents>
            </output>
        </test>
        <!-- An alignment is one query, and the method, its form and the E-value reach the command. -->
        <test expect_num_outputs="6">
            <conditional name="given">
                <param name="kind" value="datasets"/>
                <param name="inputs" value="folds/remote.afa" ftype="fasta"/>
            </conditional>
            <param name="library" value="structures/library_v1.zip" ftype="zip"/>
            <conditional name="scoring">
                <param name="method" value="hmap"/>
                <param name="hmap_form" value="123"/>
            </conditional>
            <param name="max_evalue" value="0.001"/>
            <param name="figures" value="false"/>
            <output name="aligned_text">
                <assert_contents>
                    <has_text text="against d1cih__ (a.3.1.1)"/>
                    <not_has_text text="against 2sdf"/>
                </assert_contents>
            </output>
            <output name="summary">
                <assert_contents>
                    <has_line line="queries&#9;1"/>
                    <has_line line="method&#9;hmap(1,2,3)"/>
                </assert_contents>
            </output>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

Finds the known structures that your proteins probably fold like, where sequence searches find nothing. It predicts
each query's secondary structure, burial and local shape, and aligns these and its profile with every template.

**Input**

Protein FASTA, **one dataset for each genome**, or alignments with the query as their first sequence. Homologues matter
more than any setting: run *Search proteins* with jackhmmer against a large database, ask it for each query's alignment,
and give that here beside the sequences.

**Results**

- **Best template of each query**, with its class, fold name, E-value and grade, and the query's predicted secondary structure.
- **Hits**: every template up to the E-value. *Compare search methods* reads this table.
- **Superfamily assignments**: each significant domain, with every copy of a repeat. *Flag isolated hits*
  reads this table.
- **Alignments**, and **figures** of the top hits along a query.

**Reading a hit**

An E-value of 0.01 means that one query in a hundred gets so good a hit from another fold. Such a hit has the grade
*confident*. One graded *possible* is worth a look, above all if several templates of one fold agree. Folds that are built of like repeats, such as beta-propellers
with six and seven blades, find each other. A shared fold does not by itself mean a common ancestor or
function.
    ]]></help>
    <citations>
        <expand macro="rangwala_citation"/>
    </citations>
</tool>
