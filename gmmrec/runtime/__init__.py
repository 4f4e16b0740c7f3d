"""What every layer stands on: compilation, vectors, threads, shards and stored records."""
