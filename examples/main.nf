// Screen each pair of reads for genes, through the server at SEQWARP_URL. Needs the seqwarp command.
//
//     nextflow run examples/main.nf --reads 'reads/*_{1,2}.fq.gz' --references genes.fa

process SCREEN {
    tag "${sample}"
    publishDir path: { "results/${sample}" }, mode: 'copy'

    input:
    tuple val(sample), path(reads, stageAs: 'reads/*')
    path references, stageAs: 'references/*'

    output:
    tuple val(sample), path('genes.tsv'), path('record.json')

    script:
    // The shell finds the files by their folders, so no name is ever part of the command.
    '''
    seqwarp submit screen --samples reads/* --references references/* -o genes.tsv --record record.json
    '''
}

workflow {
    SCREEN(channel.fromFilePairs(params.reads, checkIfExists: true), file(params.references, checkIfExists: true))
}
