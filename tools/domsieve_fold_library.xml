<tool id="domsieve_fold_library" name="Build a fold library" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>from protein structures, for fold recognition (domsieve)</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <edam_operations>
        <edam_operation>operation_0303</edam_operation>
    </edam_operations>
    <!-- biotite 1.6.0 needs numpy < 2.4. -->
    <expand macro="requirements" numpy="2.3.5">
        <expand macro="biopython"/>
        <requirement type="package" version="1.6.0">biotite</requirement>
        <expand macro="joblib"/>
        <expand macro="numba"/>
        <expand macro="scipy"/>
    </expand>
    <command detect_errors="exit_code"><![CDATA[
        $give('--classes', $classes)
        $give('--class-names', $class_names)
        @DOMSIEVE@ fold-library @RUN_OPTIONS@
        --manifest '$manifest'
        --alignments-manifest '$alignments_manifest'
        $skip_bad
        --chains $reading.chains
        --b-factors $reading.b_factors
        --classes-format $reading.classes_format
        --min-plddt $advanced.min_plddt
        --neighbours $advanced.neighbours
        $advanced.write_residues
    ]]></command>
    <configfiles>
        <expand macro="manifest"/>
        <expand macro="manifest" name="alignments_manifest" datasets="alignments"/>
    </configfiles>
    <inputs>
        <expand macro="datasets_or_collection" format="pdb,cif,txt" label="Structures"
                help="PDB or mmCIF, experimental or predicted; one domain a dataset works best. Each is named after its dataset."/>
        <param argument="--alignments" type="data" format="@ALIGNMENTS@" multiple="true" optional="true" label="Alignments of their families"
               help="Each named like its structure (1abc.a3m for 1abc.pdb), or one Stockholm dataset from 'Search proteins'. They make the library much more sensitive."/>
        <param argument="--classes" type="data" format="@TABLES@,@FASTA@" optional="true" label="Classes of the structures"
               help="A table of name and SCOP, CATH or ECOD class, or SCOPe's dir.cla. The members of each superfamily are then superposed."/>
        <param argument="--class-names" type="data" format="@TABLES@" optional="true" label="Names of the classes"
               help="SCOPe's dir.des, cath-names.txt, or a table of code and name. ECOD's names are read from its classes."/>
        <param argument="--skip-bad" type="boolean" truevalue="--skip-bad" falsevalue="" checked="false" label="Leave out bad structures and alignments"
               help="They are listed with the reason. Otherwise any of them stops the job."/>
        <section name="reading" title="How to read the input" expanded="false">
            <param argument="--chains" type="select" label="Several chains in one dataset are">
                <option value="auto" selected="true">One template if its alignment or class is of them all; else separate</option>
                <option value="separate">Separate templates, one for each distinct chain</option>
                <option value="join">One template</option>
            </param>
            <param argument="--b-factors" type="select" label="The column of B-factors holds">
                <option value="auto" selected="true">Tell it from the content</option>
                <option value="plddt">A predicted model's pLDDT</option>
                <option value="ignore">Nothing of use</option>
            </param>
            <param argument="--classes-format" type="select" label="The classes are" help="Choose one only if an error asks you to.">
                <option value="auto" selected="true">Tell it from the content</option>
                <option value="scop">SCOP classes</option>
                <option value="cath">CATH classes</option>
                <option value="ecod">ECOD classes</option>
                <option value="labels">A family label for each structure</option>
            </param>
        </section>
        <section name="advanced" title="Advanced options" expanded="false">
            <param argument="--min-plddt" type="float" value="70" min="0" max="100" label="Trust a predicted model from this pLDDT"
                   help="A residue below it lends only its sequence profile."/>
            <param argument="--neighbours" type="integer" value="10" min="0" label="Superpose each structure with this many of its superfamily"/>
            <param argument="--write-residues" type="boolean" truevalue="--write-residues" falsevalue="" checked="false" label="Also output a table of residues"
                   help="With their secondary structure and accessibility, both observed and predicted."/>
        </section>
    </inputs>
    <outputs>
        <expand macro="table_output" name="residues" label="Residues of the library">
            <filter>advanced['write_residues']</filter>
        </expand>
        <expand macro="table_output" name="skipped" label="Inputs left out of the library">
            <filter>skip_bad</filter>
        </expand>
        <expand macro="table_output" name="superpositions" label="Superposed pairs">
            <filter>classes</filter>
        </expand>
        <data name="sequences" format="fasta" from_work_dir="out/templates.fasta" label="Sequences of the templates (${on_string})"/>
        <expand macro="table_output" name="templates" label="Templates of the library"/>
        <expand macro="table_output" name="summary" label="Summary of the library"/>
        <data name="library" format="zip" from_work_dir="out/library.zip" label="Fold library (${on_string})"/>
    </outputs>
    <tests>
        <!-- Alignments and classes find their structures by name, and two zinc fingers are superposed. -->
        <test expect_num_outputs="5">
            <conditional name="given">
                <param name="kind" value="datasets"/>
                <param name="inputs" value="structures/models/1zaa1.pdb,structures/models/1zaa2.pdb" ftype="pdb"/>
            </conditional>
            <param name="alignments" value="structures/alignments/1zaa1.afa" ftype="fasta"/>
            <param name="classes" value="structures/classes.tsv" ftype="tabular"/>
            <output name="summary" ftype="tabular">
                <assert_contents>
                    <has_line line="templates with an alignment&#9;1"/>
                    <has_line line="templates with a class&#9;2"/>
                </assert_contents>
            </output>
            <output name="superpositions" ftype="tabular">
                <assert_contents>
                    <has_line_matching expression="1zaa1\t1zaa2\t0\.[678]\d*\t.*\t28\tyes"/>
                </assert_contents>
            </output>
            <output name="library" ftype="zip">
                <assert_contents>
                    <has_archive_member path="profile/frequencies\.npy"/>
                </assert_contents>
            </output>
        </test>
        <!-- A collection with mmCIF and a dataset that is no structure; options reach the command. -->
        <test expect_num_outputs="6">
            <conditional name="given">
                <param name="kind" value="collection"/>
                <param name="inputs">
                    <collection type="list">
                        <element name="HIV's capsid" value="structures/models/1A8O.cif.gz" ftype="cif"/>
                        <element name="notes" value="structures/classes.tsv" ftype="txt"/>
                    </collection>
                </param>
            </conditional>
            <param name="skip_bad" value="true"/>
            <section name="reading">
                <param name="b_factors" value="plddt"/>
            </section>
            <section name="advanced">
                <param name="min_plddt" value="5"/>
                <param name="write_residues" value="true"/>
            </section>
            <output name="residues" ftype="tabular">
                <assert_contents>
                    <has_n_lines n="71"/>
                    <has_line_matching expression="HIV's capsid\t1\tM\t1\tC\tC\t[\d.]+\t\d+\t18\.\d+\t.*"/>
                </assert_contents>
            </output>
            <output name="skipped" ftype="tabular">
                <assert_contents>
                    <has_line_matching expression="notes\t.*Provide a PDB or mmCIF file\."/>
                </assert_contents>
            </output>
        </test>
        <!-- An alignment that is named after no structure fails with the remedy. -->
        <test expect_failure="true" expect_exit_code="2">
            <conditional name="given">
                <param name="kind" value="datasets"/>
                <param name="inputs" value="structures/models/1zaa2.pdb" ftype="pdb"/>
            </conditional>
            <param name="alignments" value="structures/alignments/d1cih__.afa" ftype="fasta"/>
            <assert_stderr>
                <has_text text="Use the same names for both"/>
            </assert_stderr>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

It turns protein structures into the library that fold recognition searches. For each residue it records the sequence
profile of the family, the secondary structure, the burial and the structural environment. With classes, it also
superposes the members of each superfamily, so that a search can merge their profiles.

**Input**

PDB or mmCIF structures, AlphaFold's included. Of several models it takes the first, and of alternate locations the
fullest. Each distinct chain becomes a template, with a name like ``1abc_A``.

An alignment belongs to the structure of the same name, and must hold that structure's sequence in some row. If you
have none, run this tool once, give *Sequences of the templates* to *Search proteins* with jackhmmer and a large
database, and run it again with the alignments of that search.

**Results**

- **Fold library**: build it once, and search it as often as you like.
- **Templates of the library**: ``depth`` is 1 for a lone sequence, and 5 or more for a diverse family. ``reliable`` is
  the share of residues that have their main chain and, in a predicted model, a good pLDDT.
- **Superposed pairs**: a TM-score of 0.5 or more means the same fold. Only such pairs are merged.
- **Summary**: the counts, and every choice that was made about chains, models and alignments.

**What it does not do**

It does not cut chains into domains. Burial is that of the template alone, without other chains or ligands.
    ]]></help>
    <citations>
        <expand macro="rangwala_citation"/>
        <citation type="bibtex">@article{kabsch1983,
            author = {Kabsch, Wolfgang and Sander, Christian},
            title = {Dictionary of protein secondary structure: pattern recognition of hydrogen-bonded and geometrical features},
            journal = {Biopolymers}, volume = {22}, number = {12}, pages = {2577--2637}, year = {1983},
            doi = {10.1002/bip.360221211}}</citation>
    </citations>
</tool>
