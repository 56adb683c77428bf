<tool id="domsieve_assign" name="Assign domains" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>to a proteome, weak hits included (domsieve, HMMER)</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <edam_operations>
        <edam_operation>operation_0303</edam_operation>
    </edam_operations>
    <expand macro="requirements">
        <expand macro="biopython"/>
        <requirement type="package" version="0.50.0">llvmlite</requirement>
        <expand macro="pyhmmer"/>
    </expand>
    <command detect_errors="exit_code"><![CDATA[
        ## An error then speaks of profiles, not of a path that the user has never seen.
        #if $library.source == 'history'
            ln -s '$library.profiles' profiles &&
        #else
            ln -s '$library.installed.fields.path' profiles &&
        #end if
        @DOMSIEVE@ assign @RUN_OPTIONS@
        --manifest '$manifest'
        --profiles profiles
        $decoys
        --max-evalue $advanced.max_evalue
        --search-space $advanced.search_space
    ]]></command>
    <configfiles>
        <configfile name="manifest"><![CDATA[#set $dataset = $proteome
@MANIFEST_LINE@]]></configfile>
    </configfiles>
    <inputs>
        <param name="proteome" type="data" format="@PROTEOMES@" label="Proteome"
               help="The proteins of one genome, which is named after the dataset. For many genomes, choose a collection or several datasets: each gets a job of its own."/>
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
        <param argument="--decoys" type="boolean" truevalue="--decoys" falsevalue="" checked="false" label="Also search the reversed proteins (decoys)"
               help="It takes about 40% longer, and lets 'Flag isolated hits' measure its false discovery rate."/>
        <section name="advanced" title="Advanced options" expanded="false">
            <param argument="--max-evalue" type="float" value="1" min="0" label="Maximum E-value of a domain"
                   help="Leave it high: 'Flag isolated hits' sorts the weak hits out."/>
            <param argument="--search-space" type="integer" value="3000" min="1" label="Compute E-values for this many proteins"
                   help="HMMER's -Z. Use one value for all genomes, so that an E-value means the same in each."/>
        </section>
    </inputs>
    <outputs>
        <expand macro="table_output" name="summary" label="Summary of the domain search"/>
        <data name="decoy_hits" format="tabular" from_work_dir="out/decoys.tsv" label="Decoy hits (${on_string})">
            <filter>decoys</filter>
        </data>
        <expand macro="table_output" name="assignments" label="Domain hits"/>
    </outputs>
    <tests>
        <!-- Profiles from the history: the weak hit is kept, and the hit under a stronger one is marked. -->
        <test expect_num_outputs="2">
            <param name="proteome" value="assign/alder.faa" ftype="fasta"/>
            <conditional name="library">
                <param name="source" value="history"/>
                <param name="profiles" value="assign/profiles.hmm.gz" ftype="hmm3"/>
            </conditional>
            <output name="assignments" ftype="tabular">
                <assert_contents>
                    <has_line_matching expression="alder\talder_weak_planted_weak\tplanted_weak\t0\.0068\t14\.1\t1\t52\tplanted_weak\tno\t\t\d+\t\d+\t14\.\d\t\t60\t60\t.*"/>
                    <has_line_matching expression="alder\talder_core_1\tcousin_of_core_1\t.*\tyes\t.*"/>
                </assert_contents>
            </output>
        </test>
        <!-- Profiles from the data table, with decoys; ten times the search space gives ten times the E-value. -->
        <test expect_num_outputs="3">
            <param name="proteome" value="assign/pine.faa" ftype="fasta"/>
            <conditional name="library">
                <param name="source" value="installed"/>
                <param name="installed" value="invented"/>
            </conditional>
            <param name="decoys" value="true"/>
            <section name="advanced">
                <param name="search_space" value="30000"/>
            </section>
            <output name="decoy_hits" ftype="tabular">
                <assert_contents>
                    <has_n_lines n="2"/>
                    <has_text text="pine_backwards&#9;planted_weak&#9;0.049&#9;"/>
                </assert_contents>
            </output>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

It finds the domains of a proteome with HMMER's hmmsearch. Unlike PfamScan and InterProScan it keeps the weak hits, so
that **Flag isolated hits** can tell which of them to trust. E-values are computed for the same number of proteins in
every genome, so they can be compared between genomes.

**Input**

Protein FASTA, one dataset for each genome, and a library of HMMER3 profiles. Run it on a collection, and pass the
resulting collection to **Flag isolated hits**. For many genomes, or for strains of one species, run it between **Split
proteomes into shards** and **Merge the hits of shards**, as the workflow *Trusted domains* does: each distinct sequence
is then searched once.

**Results**

- **Domain hits**: a row for each domain, with its independent ``evalue``, its ``score`` in bits, and where its
  alignment starts and ends. ``family`` is the profile's accession, and ``name`` its name. ``overlapped`` marks a hit
  that is half covered by a stronger hit of another family. ``gene`` comes from the FASTA headers or GenBank features.
- **Decoy hits**: the same on the reversed proteins, where every hit is a false positive.

**What it does not mean**

Many of these hits are false positives, or belong to a related family. Do not use them as they are: use the trusted hits of
**Flag isolated hits**.
    ]]></help>
    <citations>
        <expand macro="hmmer_citation"/>
        <expand macro="pyhmmer_citation"/>
    </citations>
</tool>
