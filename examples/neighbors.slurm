#!/bin/bash
#SBATCH --job-name=neighbors
#SBATCH --array=0-15
#SBATCH --cpus-per-task=8
#SBATCH --mem=16G
#SBATCH --time=04:00:00
#SBATCH --requeue
#SBATCH --output=neighbors-%A_%a.log
#
# Every node's top 10, as a job array. MODEL and FOLDER must be on a shared file system.
#
#   sparsesop prepare edges.csv --out model --tol 1e-3
#   array=$(sbatch --parsable examples/neighbors.slurm model top10)
#   sbatch --dependency=afterok:$array --wrap "sparsesop export top10 --out top10.parquet"
#
# If tasks fail or run out of time, submit the whole array again: finished chunks are kept.
# Its size may change between submissions, but it must count from 0 without gaps.
set -euo pipefail

model=${1:?Give the prepared model, then the folder for the results}
folder=${2:?Give the folder for the results}

export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 # the chunks fill the cores already

exec sparsesop neighbors "$model" --out "$folder" -k 10 \
    --shard "$SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_COUNT" \
    --jobs "${SLURM_CPUS_PER_TASK:-1}"
