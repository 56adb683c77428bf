<tool id="domsieve_merge" name="Merge the hits of shards" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>into the domain hits of each proteome (domsieve)</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <edam_operations>
        <edam_operation>operation_3436</edam_operation>
    </edam_operations>
    <expand macro="requirements">
        <expand macro="biopython"/>
    </expand>
    <command detect_errors="exit_code"><![CDATA[
        ## Rebuild each shard's output directory from its element of the three collections.
        #set $tables = {'summary': $shard_summaries, 'assignments': $shard_hits, 'decoys': $shard_decoys}
        #for $table, $collection in $tables.items()
            #for $number, $dataset in enumerate($collection or [], 1)
                mkdir -p shard_$number && ln -s '$dataset' shard_$number/${table}.tsv &&
            #end for
        #end for
        @DOMSIEVE@ merge @RUN_OPTIONS@
        --manifest '$manifest'
        --per-genome
        #for $number, $dataset in enumerate($shard_summaries, 1)
            --shard shard_$number
        #end for
        #for $number, $genome in enumerate($proteomes.keys(), 1)
            && mv out/assignments_${number}.tsv '$assignments[$genome]'
            #if $shard_decoys
                && mv out/decoys_${number}.tsv '$decoy_hits[$genome]'
            #end if
        #end for
    ]]></command>
    <configfiles>
        <expand macro="manifest" datasets="proteomes"/>
    </configfiles>
    <inputs>
        <param name="proteomes" type="data_collection" collection_type="list" format="@PROTEOMES@" label="Proteomes"
               help="The collection that was split into shards."/>
        <param name="shard_hits" type="data_collection" collection_type="list" format="@TABLES@" label="Domain hits of the shards"
               help="From 'Assign domains', like the two collections below."/>
        <param name="shard_summaries" type="data_collection" collection_type="list" format="@TABLES@" label="Summaries of the shards' searches"
               help="They prove that every sequence was searched, and with the same settings."/>
        <param name="shard_decoys" type="data_collection" collection_type="list" format="@TABLES@" optional="true" label="Decoy hits of the shards"
               help="Required if the shards were searched with decoys."/>
    </inputs>
    <outputs>
        <expand macro="table_output" name="summary" label="Summary of the domain search"/>
        <collection name="decoy_hits" type="list" structured_like="proteomes" format="tabular" label="Decoy hits (${on_string})">
            <filter>shard_decoys</filter>
        </collection>
        <collection name="assignments" type="list" structured_like="proteomes" format="tabular" label="Domain hits (${on_string})"/>
    </outputs>
    <tests>
        <!-- Both genomes get the hits of their shared sequences, under their own names. -->
        <test expect_num_outputs="4">
            <param name="proteomes">
                <collection type="list">
                    <element name="copy of alder" value="assign/alder.faa" ftype="fasta"/>
                    <element name="alder" value="assign/alder.faa" ftype="fasta"/>
                </collection>
            </param>
            <param name="shard_hits">
                <collection type="list">
                    <element name="shard_001" value="assign/shard_assignments.tsv" ftype="tabular"/>
                </collection>
            </param>
            <param name="shard_summaries">
                <collection type="list">
                    <element name="shard_001" value="assign/shard_summary.tsv" ftype="tabular"/>
                </collection>
            </param>
            <output_collection name="assignments" type="list" count="2">
                <element name="copy of alder" ftype="tabular">
                    <assert_contents>
                        <has_line_matching expression="copy of alder\talder_weak_planted_weak\tplanted_weak\t0\.0068\t.*"/>
                    </assert_contents>
                </element>
                <element name="alder" ftype="tabular">
                    <assert_contents>
                        <has_line_matching expression="alder\talder_weak_planted_weak\tplanted_weak\t0\.0068\t.*"/>
                    </assert_contents>
                </element>
            </output_collection>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

It is the last of three steps: **Split proteomes into shards**, **Assign domains** on the shards, and this tool. It gives
each protein the hits of its sequence. It fails if a shard is missing, repeated or from other proteomes.

**Results**

**Domain hits** and **Decoy hits** have one table for each genome, identical to those of **Assign domains** on that genome.
    ]]></help>
    <citations>
        <expand macro="hmmer_citation"/>
    </citations>
</tool>
