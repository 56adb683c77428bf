<macros>
    <token name="@TOOL_VERSION@">0.4.0</token>
    <token name="@VERSION_SUFFIX@">0</token>
    <token name="@PROFILE@">24.2</token>

    <!-- Every text matches txt, which HMMER's wrappers give their tables. Without the .gz types, Galaxy would unpack a copy. -->
    <token name="@TABLES@">txt,tabular,tsv,csv,tabular.gz,xlsx</token>
    <token name="@FASTA@">fasta,fasta.gz</token>
    <token name="@PROTEOMES@">@FASTA@,genbank,genbank.gz</token>
    <token name="@ALIGNMENTS@">stockholm,fasta,fasta.gz,a2m,a3m,clustal,msf,phylip,nex,txt</token>
    <token name="@TREES@">newick,nhx,nex,txt</token>

    <!-- What every tool needs: its packages, its files, and the meaning of its failures.
         Bioconda's pyhmmer and pyfamsa end at Python 3.13. Each pin is the newest conda build for it. -->
    <xml name="requirements" token_numpy="2.5.4">
        <requirements>
            <requirement type="package" version="3.13">python</requirement>
            <requirement type="package" version="3.5.2">charset-normalizer</requirement>
            <requirement type="package" version="8.5.0">click</requirement>
            <requirement type="package" version="0.6">lazy-loader</requirement>
            <requirement type="package" version="3.11.2">matplotlib-base</requirement>
            <requirement type="package" version="@NUMPY@">numpy</requirement>
            <requirement type="package" version="3.0.6">pandas</requirement>
            <requirement type="package" version="12.3.0">pillow</requirement>
            <requirement type="package" version="25.0.0">pyarrow</requirement>
            <requirement type="package" version="0.6.1">python-calamine</requirement>
            <requirement type="package" version="3.7.0">threadpoolctl</requirement>
            <requirement type="package" version="4.70.1">tqdm</requirement>
            <requirement type="package" version="2.1.0">xopen</requirement>
            <yield/>
        </requirements>
        <required_files>
            <include path="lib/domsieve" type="prefix"/>
        </required_files>
        <!-- Galaxy can give a job that ran out of memory more. Compiled libraries have their own ways to say so. -->
        <stdio>
            <exit_code range="137" level="fatal_oom" description="The system ended the job, most likely for taking too much memory"/>
            <regex source="stderr" level="fatal_oom" description="Ask your administrator for more memory, or use less input"
                   match="(?m)^Error: Out of memory\.|^(?!Error: ).*(MemoryError|bad_alloc|memory allocation .*failed|failed to map segment)"/>
            <regex source="stderr" level="fatal" match="(?m)^Error: (.+)" description="\1"/>
        </stdio>
    </xml>

    <!-- The packages that several tools need. -->
    <xml name="biopython"><requirement type="package" version="1.88">biopython</requirement></xml>
    <xml name="joblib"><requirement type="package" version="1.6.0">joblib</requirement></xml>
    <xml name="llvmlite"><requirement type="package" version="0.50.0">llvmlite</requirement></xml>
    <xml name="numba"><requirement type="package" version="0.68.0">numba</requirement></xml>
    <xml name="pyhmmer"><requirement type="package" version="0.12.1">pyhmmer</requirement></xml>
    <xml name="scipy"><requirement type="package" version="1.18.1">scipy</requirement></xml>

    <!-- The caches default to the job's folder, because neither the tool's nor HOME need be writable.
         Listing the system's fonts for that new cache would cost each job a second. -->
    <token name="@DOMSIEVE@"><![CDATA[
        @FUNCTIONS@
        NUMBA_CACHE_DIR="\${NUMBA_CACHE_DIR:-\$PWD/cache}" MPLCONFIGDIR="\${MPLCONFIGDIR:-\$PWD/cache}"
        MPL_IGNORE_SYSTEM_FONTS=1 PYTHONPATH='$__tool_directory__/lib' python -m domsieve]]></token>
    <token name="@RUN_OPTIONS@"><![CDATA[--out out --threads "\${GALAXY_SLOTS:-1}" "\$@"]]></token>

    <!-- give, before @DOMSIEVE@, adds an option's datasets to the shell's arguments, as links that have their names:
         messages then name them as the user does, and a table that is named after a genome is known as that genome's.
         each_line repeats an option for each line of a text. -->
    <token name="@FUNCTIONS@"><![CDATA[
        #import shlex
        #def give($option, $datasets)
            #set $several = $datasets if isinstance($datasets, list) else [$datasets]
            #for $number, $dataset in enumerate(filter(None, $several), 1)
                #set $folder = $option.lstrip('-') + ('_%d' % $number if len($several) > 1 else '')
                #set $name = @DATASET_NAME@.replace('/', '_').encode()[:255].decode(errors='ignore')
                #set $link = shlex.quote($folder + '/' + $name)
                mkdir $folder && ln -s '$dataset' $link &&
                set -- "\$@" ${option if option.startswith('-') else ''} $link &&
            #end for
        #end def
        #def each_line($option, $text)
            #for $line in filter(None, map(str.strip, str($text or '').splitlines()))
                $option=${shlex.quote($line)}
            #end for
        #end def
    ]]></token>

    <!-- Names reach the command unchanged, one a line, and each_line quotes them. -->
    <xml name="names" tokens="argument,label,help" token_optional="true">
        <param argument="@ARGUMENT@" type="text" area="true" optional="@OPTIONAL@" label="@LABEL@" help="@HELP@">
            <expand macro="names_validation"/>
        </param>
    </xml>
    <!-- The same for a field whose name in saved workflows differs from its argument. -->
    <xml name="renamed_names" tokens="key,argument,label,help" token_optional="true">
        <param name="@KEY@" argument="@ARGUMENT@" type="text" area="true" optional="@OPTIONAL@" label="@LABEL@" help="@HELP@">
            <expand macro="names_validation"/>
        </param>
    </xml>
    <xml name="names_validation">
        <sanitizer sanitize="false"/>
        <validator type="length" max="100000" message="This list is too long"/>
    </xml>

    <!-- A tool test cannot give a collection to a multiple data field, so a collection has a field of its own. -->
    <xml name="datasets_or_collection" tokens="label,help,format">
        <conditional name="given">
            <param name="kind" type="select" label="Where is your input?">
                <option value="datasets" selected="true">In one or several datasets</option>
                <option value="collection">In a collection</option>
            </param>
            <when value="datasets">
                <param name="inputs" type="data" format="@FORMAT@" multiple="true" label="@LABEL@" help="@HELP@"/>
            </when>
            <when value="collection">
                <param name="inputs" type="data_collection" collection_type="list" format="@FORMAT@" label="@LABEL@" help="@HELP@"/>
            </when>
        </conditional>
    </xml>
    <!-- Outside a collection, Galaxy would turn é into X and ' into __sq__. The shell gets this only through shlex. -->
    <token name="@DATASET_NAME@"><![CDATA[' '.join(str(getattr($dataset.element_identifier, 'unsanitized', $dataset.element_identifier)).splitlines())]]></token>
    <token name="@MANIFEST_LINE@"><![CDATA[#echo @DATASET_NAME@ + '\t' + str($dataset) + '\n']]></token>
    <!-- Two runs of one tool may have the same name. Their numbers in the history then tell them apart. -->
    <token name="@RUNS_MANIFEST@"><![CDATA[#set $names = [@DATASET_NAME@ for $dataset in $given.inputs]
#for $name, $dataset in zip($names, $given.inputs)
#echo (str($dataset.hid) + ': ' if $names.count($name) > 1 else '') + $name + '\t' + str($dataset) + '\n'
#end for]]></token>
    <xml name="manifest" token_name="manifest" token_datasets="given.inputs">
        <configfile name="@NAME@"><![CDATA[#for $dataset in $@DATASETS@ or []
@MANIFEST_LINE@
#end for]]></configfile>
    </xml>

    <!-- Not tsv, whose preview shows the header twice. -->
    <xml name="table_output" tokens="name,label">
        <data name="@NAME@" format="tabular" from_work_dir="out/@NAME@.tsv" label="@LABEL@ (${on_string})">
            <yield/>
        </data>
    </xml>
    <xml name="figure_output" tokens="name,label" token_when="figures">
        <data name="@NAME@_figure" format="png" from_work_dir="out/@NAME@.png" label="Figure: @LABEL@ (${on_string})">
            <filter>@WHEN@</filter>
        </data>
    </xml>
    <xml name="figures_output" tokens="name,prefix,label" token_when="figures">
        <collection name="@NAME@_figures" type="list" label="Figures: @LABEL@ (${on_string})">
            <discover_datasets pattern="@PREFIX@_(?P&lt;designation&gt;.+)\.png" directory="out" format="png"/>
            <filter>@WHEN@</filter>
        </collection>
    </xml>
    <xml name="pdf_output" token_when="figures">
        <data name="pdf" format="pdf" from_work_dir="out/figures.pdf" label="All figures as PDF (${on_string})">
            <filter>@WHEN@</filter>
        </data>
    </xml>

    <!-- Fields that mean the same in several tools. -->

    <xml name="figures_switch">
        <param name="figures" type="boolean" truevalue="" falsevalue="--no-plots" checked="true" label="Draw figures"/>
    </xml>
    <xml name="seed" tokens="of">
        <param argument="--seed" type="integer" value="1" min="0" label="Seed of the @OF@"/>
    </xml>
    <xml name="analysis">
        <param argument="--analysis" type="text" optional="true" label="InterProScan analysis or eggNOG-mapper column"
               help="Leave it empty for Pfam (InterProScan) or the orthologous groups (eggNOG-mapper). Others include SUPERFAMILY, Gene3D and KEGG_ko.">
            <validator type="regex" message="Use letters, digits, spaces, - and _ only">^[\w -]*$</validator>
        </param>
    </xml>
    <xml name="genes">
        <param argument="--genes" type="data" format="@TABLES@,@FASTA@" multiple="true" optional="true" label="Tables of protein and gene"
               help="The isoforms of a gene then count as one. Protein FASTA whose headers name the genes works too. A dataset that is named after a genome is for that genome alone."/>
    </xml>
    <xml name="columns" token_label="Columns of the hits">
        <param argument="--columns" type="text" optional="true" label="@LABEL@"
               help="Only for a table without a header and in an unusual order, as in: query target score">
            <validator type="regex" message="Give the columns' names, separated by spaces">^[\w ,-]*$</validator>
        </param>
    </xml>
    <xml name="clusters_format">
        <param argument="--format" type="select" label="Format of the clusters" help="Choose one only if an error asks you to.">
            <option value="auto" selected="true">Tell it from the content</option>
            <option value="table">Protein, then cluster</option>
            <option value="mmseqs2">Representative, then member (MMseqs2, DIAMOND)</option>
            <option value="mcl">One cluster a line (MCL, OrthoFinder's Orthogroups.txt)</option>
            <option value="cd-hit">CD-HIT's .clstr</option>
            <option value="orthofinder">OrthoFinder's Orthogroups.tsv or N0.tsv</option>
            <option value="roary">Roary's or Panaroo's gene_presence_absence.csv</option>
        </param>
    </xml>
    <xml name="domains">
        <param argument="--domains" type="data" format="@TABLES@" multiple="true" optional="true" label="Domains of the proteins"
               help="From 'Assign domains', PfamScan, InterProScan, hmmscan or hmmsearch, or a table with the columns protein, family, start and end. One dataset, or one for each genome."/>
    </xml>
    <xml name="domain_evalue">
        <param argument="--domain-evalue" type="float" optional="true" min="0" label="Use domains with an E-value of at most"
               help="Leave it empty for 0.001 with the raw output of 'Assign domains', HMMER or BLAST, and no limit with other sources."/>
    </xml>

    <!-- What the annotate, assign and flag tools share. -->

    <xml name="profile_library">
        <conditional name="library">
            <param name="source" type="select" label="Where are the profiles?">
                <option value="history" selected="true">In my history</option>
                <option value="installed">Installed on this server</option>
            </param>
            <when value="history">
                <param argument="--profiles" type="data" format="hmm3,txt" label="Library of profiles"
                       help="Any HMMER3 file, such as Pfam-A.hmm or SUPERFAMILY's hmmlib."/>
            </when>
            <when value="installed">
                <param name="installed" type="select" label="Library of profiles">
                    <options from_data_table="domsieve_profiles">
                        <validator type="no_options" message="No library is installed. Ask your administrator, or use one from your history."/>
                    </options>
                </param>
            </when>
        </conditional>
    </xml>
    <token name="@LINK_PROFILES@"><![CDATA[
        ## An error then speaks of profiles, not of a path that the user has never seen.
        #if $library.source == 'history'
            ln -s '$library.profiles' profiles &&
        #else
            ln -s '$library.installed.fields.path' profiles &&
        #end if
    ]]></token>
    <xml name="family_info">
        <param argument="--family-info" type="data" format="@TABLES@,stockholm" optional="true" label="Pfam family metadata"
               help="Pfam-A.hmm.dat or Pfam-A.clans.tsv, for clan competition, nested domains and gathering thresholds."/>
    </xml>
    <xml name="domain_outputs">
        <expand macro="figure_output" name="events" label="gains and losses"/>
        <expand macro="figure_output" name="architectures" label="domain architectures"/>
        <collection name="itol" type="list" label="iTOL datasets (${on_string})">
            <discover_datasets pattern="(?P&lt;designation&gt;.+)\.txt" directory="out/itol" format="txt"/>
        </collection>
        <data name="labelled_tree" format="newick" from_work_dir="out/labelled.nwk" label="Tree with named nodes (${on_string})"/>
        <expand macro="table_output" name="branches" label="Gains and losses per branch"/>
        <expand macro="table_output" name="events" label="Families gained and lost"/>
        <expand macro="table_output" name="counts" label="Families by genomes"/>
        <data name="gff" format="gff3" from_work_dir="out/domains.gff3" label="Domains as GFF3 (${on_string})"/>
        <expand macro="table_output" name="architectures" label="Domain architectures"/>
        <expand macro="table_output" name="rejected" label="Rejected hits"/>
    </xml>
    <xml name="result_output">
        <data name="result" format="txt" from_work_dir="out/result.txt" label="Result (${on_string})"/>
    </xml>
    <token name="@DOMAIN_OUTPUTS_HELP@"><![CDATA[
- **Result** and **Summary**: how many domains pass the thresholds, how many were added, and how many of those are expected to be false.
- **Trusted**: the table to use. ``curated`` marks a domain that passes its gathering threshold, and ``evidence`` says why
  another was added. A row whose ``resolution`` is ``clan`` counts toward no family.
- **Rejected hits**: every other hit, with the ``reason``.
- **Domain architectures**: each protein's domains in order, also as **GFF3** and as a figure.
- **Families by genomes**: the number of genes with each family.
- **Families gained and lost**: the events on each branch of the **Tree with named nodes**. To view them in iTOL, upload
  that tree there and drop the **iTOL datasets** onto it.]]></token>

    <!-- What the tree and flag tools share. -->

    <xml name="reading_section">
        <section name="reading" title="How to read the input" expanded="false">
            <param argument="--format" type="select" label="Format" help="Choose one only if an error asks you to.">
                <option value="auto" selected="true">Tell it from the content</option>
                <option value="hmmscan">hmmscan table</option>
                <option value="hmmsearch">hmmsearch table</option>
                <option value="pfamscan">PfamScan</option>
                <option value="interproscan">InterProScan TSV</option>
                <option value="rpsblast">rpsblast (the subjects are families)</option>
                <option value="psiblast">PSI-BLAST (the queries are families)</option>
                <option value="eggnog">eggNOG-mapper annotations</option>
                <option value="kofamscan">KofamScan detail</option>
                <option value="superfamily">SUPERFAMILY assignments</option>
                <option value="table">Table with named columns</option>
                <option value="matrix">Matrix with a column for each genome</option>
                <option value="transposed-matrix">Matrix with a row for each genome</option>
            </param>
            <expand macro="analysis"/>
            <param argument="--inclusion-evalue" type="float" value="0.002" min="0" label="Inclusion threshold that PSI-BLAST was run with"
                   help="Each hit is taken from the round in which it first passed this E-value."/>
            <param argument="--family-map" type="data" format="@TABLES@" optional="true" label="Table of model and family"
                   help="Merges models or queries that stand for one family. SUPERFAMILY's .ass files need its model.tab."/>
            <expand macro="family_info"/>
            <expand macro="genes"/>
            <param argument="--protein-genomes" type="data" format="@TABLES@" optional="true" label="Table of protein and genome"
                   help="For one search against the proteins of many genomes."/>
        </section>
    </xml>
    <token name="@CONTENT_DATASETS@"><![CDATA[
        $give('--family-map', $reading.family_map)
        $give('--family-info', $reading.family_info)
        $give('--genes', $reading.genes)
        $give('--protein-genomes', $reading.protein_genomes)
    ]]></token>
    <token name="@CONTENT_INPUTS@"><![CDATA[
        --manifest '$manifest'
        --format $reading.format
        --inclusion-evalue $reading.inclusion_evalue
        #if $reading.analysis
            --analysis='$reading.analysis'
        #end if
    ]]></token>

    <xml name="building_params">
        <param argument="--max-evalue" type="float" value="1e-5" min="0" label="Build the tree from hits with an E-value of at most"
               help="Weaker hits may be chance, and would blur the tree."/>
        <param argument="--distance" type="select" label="Distance between genomes"
               help="The default suits both distant genomes and strains of one species.">
            <option value="korbel" selected="true">Korbel (allows for genome size)</option>
            <option value="log-korbel">Korbel, logarithmic (only if all genomes share many families)</option>
            <option value="jaccard">Jaccard</option>
            <option value="dice">Dice (Bray-Curtis on presence)</option>
            <option value="ochiai">Ochiai</option>
            <option value="simpson">Simpson (share of the smaller genome)</option>
        </param>
    </xml>
    <xml name="skip_missing">
        <param argument="--skip-missing" type="boolean" truevalue="--skip-missing" falsevalue="" checked="false"
               label="Go on if some genomes are not in the tree" help="They get no flags, gains or losses."/>
    </xml>
    <xml name="own_tree" token_optional="false">
        <param argument="--tree" type="data" format="@TREES@" multiple="true" optional="@OPTIONAL@" label="Tree of the genomes"
               help="Newick, NHX or NEXUS. It may have more leaves than you have genomes. Two trees, such as GTDB's Bacteria and Archaea, are joined at a root."/>
        <param argument="--root" type="select" optional="true" label="Root"
               help="With nothing selected and no outgroup named, a rooted tree keeps its root and an unrooted one gets its midpoint.">
            <option value="keep">Always keep the tree as it is written</option>
            <option value="midpoint">Always root at the midpoint</option>
        </param>
        <expand macro="skip_missing"/>
    </xml>
    <xml name="outgroup">
        <expand macro="names" argument="--outgroup" label="Outgroup"
                help="Genomes that branch off before all the others, one name a line. Leave it empty to do without."/>
    </xml>

    <token name="@CONTENT_INPUT_HELP@"><![CDATA[
Give **one dataset for each genome** (as a collection, or by selecting several), or **one table** for all of them.
Each genome is named after its dataset. The format is recognised from the content:

- the table output of hmmscan or hmmsearch (per-domain or per-sequence), PfamScan, InterProScan (TSV), rpsblast,
  PSI-BLAST, eggNOG-mapper or SUPERFAMILY;
- your own table, with a header line that names the columns ``genome``, ``protein``, ``family`` and ``evalue``;
- a matrix of families by genomes from Roary, Panaroo, OrthoFinder, CAFE or Count.

An empty dataset means "not known", not "has no families": that genome is left out, and the summary names it.
]]></token>

    <!-- What the flag and audit tools share. -->

    <xml name="judging_params">
        <conditional name="genome_tree">
            <param name="source" type="select" label="How are the genomes related?">
                <option value="built" selected="true">Work it out from their strong hits</option>
                <option value="given">I have a tree</option>
            </param>
            <when value="built">
                <section name="building" title="How to build the tree" expanded="false">
                    <expand macro="building_params"/>
                </section>
            </when>
            <when value="given">
                <expand macro="own_tree"/>
            </when>
        </conditional>
        <param argument="--weak-evalue" type="float" optional="true" min="0" label="A hit is weak when its E-value is above"
               help="Only weak hits are flagged. Leave it empty for 0.0001, or 1e-8 for SUPERFAMILY."/>
    </xml>
    <xml name="rule_params">
        <param argument="--max-copies" type="integer" value="1" min="1" label="Flag only families found in at most this many genes of the genome"
               help="Chance seldom hits one family twice."/>
        <param argument="--base-evalue" type="float" optional="true" min="0" label="Let relatives vouch only with an E-value of at most"
               help="Leave it empty to let every hit count. Try 1e-5 when chance hits are so many that they vouch for each other; it flags far more, true hits too."/>
        <param argument="--gain-cost" type="float" value="2" min="0.001" max="1000" label="Cost of gaining a family"
               help="Raise it to flag less."/>
        <param argument="--loss-cost" type="float" value="1" min="0.001" max="1000" label="Cost of losing a family"
               help="Lower than a gain, because searches often miss a family that is there."/>
        <expand macro="outgroup"/>
    </xml>
    <token name="@JUDGING@"><![CDATA[
        #if $genome_tree.source == 'given'
            #if $genome_tree.root
                --root $genome_tree.root
            #end if
            $genome_tree.skip_missing
        #else
            --max-evalue $genome_tree.building.max_evalue
            --distance $genome_tree.building.distance
        #end if
        $each_line('--outgroup', $advanced.outgroup)
        #if str($weak_evalue)
            --weak-evalue $weak_evalue
        #end if
        --max-copies $advanced.max_copies
        #if str($advanced.base_evalue)
            --base-evalue $advanced.base_evalue
        #end if
        --gain-cost $advanced.gain_cost
        --loss-cost $advanced.loss_cost
        --second-manifest '$second_manifest'
    ]]></token>

    <!-- Another set of hits, which may be left out. -->
    <xml name="further_hits" tokens="name,title,label,help">
        <section name="@NAME@_hits" title="@TITLE@" expanded="false">
            <param argument="--@NAME@" type="data" format="@TABLES@" multiple="true" optional="true" label="@LABEL@" help="@HELP@"/>
            <yield/>
        </section>
    </xml>

    <!-- What the search, cluster and consistency tools share. -->

    <xml name="reference_params">
        <expand macro="domains"/>
        <param argument="--families" type="data" format="@TABLES@" optional="true" label="Or curated families"
               help="A table of protein and family, to use in place of domains."/>
    </xml>
    <xml name="reference_tuning">
        <expand macro="analysis"/>
        <expand macro="domain_evalue"/>
        <param argument="--family-map" type="data" format="@TABLES@" optional="true" label="Table of model and family"
               help="Merges domain models, for example into Pfam clans."/>
    </xml>
    <token name="@REFERENCE_DATASETS@"><![CDATA[
        $give('--families', $reference.families)
        $give('--family-map', $advanced.family_map)
    ]]></token>
    <token name="@REFERENCE@"><![CDATA[
        --domains-manifest '$domains_manifest'
        #if $advanced.analysis
            --analysis='$advanced.analysis'
        #end if
        #if str($advanced.domain_evalue)
            --domain-evalue $advanced.domain_evalue
        #end if
    ]]></token>

    <!-- Works that several tools cite. -->

    <xml name="elsik_citation">
        <citation type="bibtex">@misc{elsik,
            author = {Elsik, Chris},
            title = {Protein Clustering to Assemble Families of Homeomorphic Proteins},
            howpublished = {Lecture slides}}</citation>
    </xml>
    <xml name="abeln_citation">
        <citation type="bibtex">@article{abeln2007,
            author = {Abeln, Sanne and Teubner, Carlo and Deane, Charlotte M.},
            title = {Using Phylogeny to Improve Genome-Wide Distant Homology Recognition},
            journal = {PLoS Computational Biology}, volume = {3}, number = {1}, pages = {e3}, year = {2007},
            doi = {10.1371/journal.pcbi.0030003}}</citation>
    </xml>
    <xml name="hmmer_citation">
        <citation type="bibtex">@article{eddy2011,
            author = {Eddy, Sean R.}, title = {Accelerated Profile HMM Searches},
            journal = {PLoS Computational Biology}, volume = {7}, number = {10}, pages = {e1002195}, year = {2011},
            doi = {10.1371/journal.pcbi.1002195}}</citation>
    </xml>
    <xml name="pyhmmer_citation">
        <citation type="bibtex">@article{larralde2023,
            author = {Larralde, Martin and Zeller, Georg},
            title = {PyHMMER: a Python library binding to HMMER for efficient sequence analysis},
            journal = {Bioinformatics}, volume = {39}, number = {5}, pages = {btad214}, year = {2023},
            doi = {10.1093/bioinformatics/btad214}}</citation>
    </xml>
    <xml name="rangwala_citation">
        <citation type="bibtex">@misc{rangwala,
            author = {Rangwala, Huzefa},
            title = {Fold Prediction},
            howpublished = {Lecture slides on 3D-PSSM, FUGUE, HMAP and AGAPE}}</citation>
    </xml>
</macros>
