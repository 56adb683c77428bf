<tool id="domsieve_search" name="Search proteins" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>all against all, with settings that suit clustering (domsieve)</description>
    <macros>
        <import>macros.xml</import>
        <xml name="profile_params">
            <param argument="--profile-database" type="data" format="@PROTEOMES@" optional="true" label="Large database to build the profiles from"
                   help="The more relatives it has, the better. Leave it empty to use the proteins that are searched."/>
            <param argument="--rounds" type="integer" value="3" min="1" max="20" label="Rounds"/>
            <param argument="--inclusion-evalue" type="float" value="0.002" min="1e-300" label="Hits join a profile with an E-value of at most"/>
            <param argument="--write-alignments" type="boolean" truevalue="--write-alignments" falsevalue="" checked="false" label="Also output each query's alignment"/>
        </xml>
    </macros>
    <edam_operations>
        <edam_operation>operation_0346</edam_operation>
    </edam_operations>
    <expand macro="requirements">
        <expand macro="biopython"/>
        <expand macro="pyhmmer"/>
        <requirement type="package" version="2.2.9">diamond</requirement>
        <requirement type="package" version="2.17.0">blast</requirement>
    </expand>
    <command detect_errors="exit_code"><![CDATA[
        $give('--profile-database', $program.get('profile_database'))
        @DOMSIEVE@ search @RUN_OPTIONS@
        --manifest '$manifest'
        --database-manifest '$database_manifest'
        --engine $program.engine
        #if $program.engine == 'diamond'
            --sensitivity $program.sensitivity
        #elif str($program.engine) in ('jackhmmer', 'psiblast')
            --rounds $program.rounds
            --inclusion-evalue $program.inclusion_evalue
            $program.write_alignments
            #if $program.engine == 'psiblast'
                $program.no_composition_stats
            #end if
        #end if
        --max-evalue $max_evalue
    ]]></command>
    <configfiles>
        <expand macro="manifest"/>
        <expand macro="manifest" name="database_manifest" datasets="other.database"/>
    </configfiles>
    <inputs>
        <expand macro="datasets_or_collection" format="@PROTEOMES@" label="Proteins"
                help="Protein FASTA, one dataset for each genome. Each genome is named after its dataset."/>
        <conditional name="program">
            <param argument="--engine" type="select" label="Search program"
                   help="phmmer's time grows with the square of the number of proteins: a few dozen bacterial proteomes take many hours.">
                <option value="auto" selected="true">phmmer for up to about 8,000 proteins, else DIAMOND</option>
                <option value="phmmer">phmmer</option>
                <option value="diamond">DIAMOND (fastest)</option>
                <option value="blastp">blastp</option>
                <option value="jackhmmer">jackhmmer (builds a profile of each query; slow and sensitive)</option>
                <option value="psiblast">PSI-BLAST (builds a profile of each query)</option>
            </param>
            <when value="auto"/>
            <when value="phmmer"/>
            <when value="diamond">
                <param argument="--sensitivity" type="select" label="Sensitivity" help="Each step finds more distant relatives, and takes longer.">
                    <option value="fast">Fast</option>
                    <option value="mid-sensitive">Mid-sensitive</option>
                    <option value="sensitive">Sensitive</option>
                    <option value="more-sensitive">More sensitive</option>
                    <option value="very-sensitive" selected="true">Very sensitive</option>
                    <option value="ultra-sensitive">Ultra-sensitive</option>
                </param>
            </when>
            <when value="blastp"/>
            <when value="jackhmmer">
                <expand macro="profile_params"/>
            </when>
            <when value="psiblast">
                <expand macro="profile_params"/>
                <param argument="--no-composition-stats" type="boolean" truevalue="--no-composition-stats" falsevalue="" checked="false"
                       label="Switch off composition-based statistics" help="They keep proteins of odd composition out of the profiles."/>
            </when>
        </conditional>
        <param argument="--max-evalue" type="float" value="0.001" min="1e-300" label="Report hits with an E-value of at most"
               help="The default suits 'Cluster proteins'. Use 10 for 'Compare search methods'."/>
        <section name="other" title="Search other proteins instead" expanded="false">
            <param argument="--database" type="data" format="@PROTEOMES@" multiple="true" optional="true" label="Proteins to search"
                   help="Leave it empty to search your proteins against themselves, as clustering needs."/>
        </section>
    </inputs>
    <outputs>
        <data name="alignments" format="stockholm" from_work_dir="out/alignments.sto" label="Alignment of each query (${on_string})">
            <filter>program.get('write_alignments')</filter>
        </data>
        <expand macro="table_output" name="summary" label="Summary of the search"/>
        <expand macro="table_output" name="hits" label="Hits of ${str($program.engine).replace('auto', 'the search')}#if 'sensitivity' in $program#, ${program.sensitivity}#elif 'rounds' in $program#, ${program.rounds} rounds#end if#"/>
    </outputs>
    <tests>
        <!-- A collection of proteomes, all against all: each protein keeps its genome, whatever that is called. -->
        <test expect_num_outputs="2">
            <conditional name="given">
                <param name="kind" value="collection"/>
                <param name="inputs">
                    <collection type="list">
                        <element name="Café's $x;y" value="families/alder.faa" ftype="fasta"/>
                        <element name="001" value="families/oak.faa" ftype="fasta"/>
                    </collection>
                </param>
            </conditional>
            <output name="hits" ftype="tabular">
                <assert_contents>
                    <has_line_matching expression="alder_bar1\toak_bar1\t[\d.]+e-\d+\t.*\t140\t140\tCafé's \$x;y\t001"/>
                    <not_has_text text="alder_bar1&#9;oak_kin1"/>
                </assert_contents>
            </output>
            <output name="summary">
                <assert_contents>
                    <has_line line="queries&#9;25"/>
                    <has_line line="queries without a hit on another protein&#9;1"/>
                </assert_contents>
            </output>
        </test>
        <!-- Another database and a stricter E-value reach the command. -->
        <test expect_num_outputs="2">
            <conditional name="given">
                <param name="kind" value="datasets"/>
                <param name="inputs" value="families/alder.faa" ftype="fasta"/>
            </conditional>
            <param name="max_evalue" value="1e-10"/>
            <section name="other">
                <param name="database" value="families/birch.faa" ftype="fasta"/>
            </section>
            <output name="hits">
                <assert_contents>
                    <has_text text="alder_glb1&#9;birch_fusion"/>
                    <not_has_text text="alder_glb1&#9;alder_glb1"/>
                </assert_contents>
            </output>
            <output name="summary">
                <assert_contents>
                    <has_line line="largest E-value&#9;1e-10"/>
                </assert_contents>
            </output>
        </test>
        <!-- Profiles from a separate database reach the other family of a superfamily, and their alignments arrive. -->
        <test expect_num_outputs="3">
            <conditional name="given">
                <param name="kind" value="datasets"/>
                <param name="inputs" value="retrieval/classified.fa" ftype="fasta"/>
            </conditional>
            <conditional name="program">
                <param name="engine" value="jackhmmer"/>
                <param name="profile_database" value="retrieval/relatives.fa" ftype="fasta"/>
                <param name="rounds" value="2"/>
                <param name="inclusion_evalue" value="0.01"/>
                <param name="write_alignments" value="true"/>
            </conditional>
            <output name="hits">
                <assert_contents>
                    <has_text text="d1a1&#9;d1b2&#9;"/>
                </assert_contents>
            </output>
            <output name="alignments" ftype="stockholm">
                <assert_contents>
                    <has_line line="#=GF ID d1a1"/>
                    <has_line_matching expression="relative_1_0 +[A-Z-]{80}"/>
                </assert_contents>
            </output>
            <output name="summary">
                <assert_contents>
                    <has_line line="rounds&#9;2"/>
                    <has_line line="inclusion E-value&#9;0.01"/>
                </assert_contents>
            </output>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

Compares every protein with every other, and gives the hits that *Cluster proteins* needs. Search programs usually stop
at 25 to 500 hits for each protein, which splits large families. This tool sets no such cap, and adds each protein's
length and genome.

**Input**

Protein FASTA, **one dataset for each genome**. The first word of a header is the protein's identifier; two genomes may
use the same one.

**Results**

- **Hits**: query, target, E-value, bit score, percent identity, the aligned positions, both lengths and both genomes.
  A pair may have several rows, one for each aligned part.
- **Summary**: counts, and the program's version.

**Which program**

phmmer suits one or two bacterial proteomes. For more, the default is DIAMOND, which runs in its very sensitive mode and
is much faster. The summary says which was used.

jackhmmer and PSI-BLAST find more distant relatives. They first search a large database for some rounds to build a
profile of each query, and then search once with that profile. Run them with several settings against a classified set
of proteins, and *Compare search methods* tells you which is best.
    ]]></help>
    <citations>
        <expand macro="pyhmmer_citation"/>
        <citation type="bibtex">@article{buchfink2021,
            author = {Buchfink, Benjamin and Reuter, Klaus and Drost, Hajk-Georg},
            title = {Sensitive protein alignments at tree-of-life scale using DIAMOND},
            journal = {Nature Methods}, volume = {18}, pages = {366--368}, year = {2021},
            doi = {10.1038/s41592-021-01101-x}}</citation>
        <citation type="bibtex">@article{camacho2009,
            author = {Camacho, Christiam and others},
            title = {BLAST+: architecture and applications},
            journal = {BMC Bioinformatics}, volume = {10}, pages = {421}, year = {2009},
            doi = {10.1186/1471-2105-10-421}}</citation>
    </citations>
</tool>
