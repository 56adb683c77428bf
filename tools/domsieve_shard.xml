<tool id="domsieve_shard" name="Split proteomes into shards" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>so that each distinct sequence is searched once (domsieve)</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <edam_operations>
        <edam_operation>operation_0290</edam_operation>
    </edam_operations>
    <expand macro="requirements">
        <expand macro="biopython"/>
    </expand>
    <command detect_errors="exit_code"><![CDATA[
        @DOMSIEVE@ shard @RUN_OPTIONS@
        --manifest '$manifest'
        --max-shards $max_shards
    ]]></command>
    <configfiles>
        <expand macro="manifest" datasets="proteomes"/>
    </configfiles>
    <inputs>
        <param name="proteomes" type="data_collection" collection_type="list" format="@PROTEOMES@" label="Proteomes"
               help="A list with one protein FASTA for each genome."/>
        <param argument="--max-shards" type="integer" value="100" min="1" label="Maximum number of shards"
               help="Each shard becomes one job of 'Assign domains'. A small collection gets fewer shards."/>
    </inputs>
    <outputs>
        <expand macro="table_output" name="summary" label="Summary of the shards"/>
        <collection name="shards" type="list" label="Shards (${on_string})">
            <discover_datasets pattern="(?P&lt;designation&gt;shard_\d+)\.faa" directory="out" format="fasta"/>
        </collection>
    </outputs>
    <tests>
        <!-- A copy of a proteome adds no sequence. -->
        <test expect_num_outputs="2">
            <param name="proteomes">
                <collection type="list">
                    <element name="alder" value="assign/alder.faa" ftype="fasta"/>
                    <element name="copy of alder" value="assign/alder.faa" ftype="fasta"/>
                </collection>
            </param>
            <output_collection name="shards" type="list" count="1">
                <element name="shard_001" ftype="fasta">
                    <assert_contents>
                        <has_text_matching expression="&gt;[0-9a-f]{32}\n" n="9"/>
                    </assert_contents>
                </element>
            </output_collection>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

Strains of one species share most of their proteins. This tool collects the distinct sequences of a collection of
proteomes, and splits them into shards of equal size. Run **Assign domains** on the shards, and then **Merge the hits of
shards**. The hits are the same as from one job for each genome, and for strains they take a fraction of the time.

The workflow *Trusted domains* runs these three steps for you.

**Results**

- **Shards**: protein FASTA. A sequence's identifier is a digest of its residues.
    ]]></help>
    <citations>
        <expand macro="hmmer_citation"/>
    </citations>
</tool>
