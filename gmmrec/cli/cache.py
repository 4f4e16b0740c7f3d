import click


@click.command("cache")
@click.option("--clear", is_flag=True, help="Delete every cached feature.")
def command(clear: bool) -> None:
    """Show or clear the feature cache.

    GMMREC_CACHE moves it, and GMMREC_CACHE_GB sets its size limit.
    """
    from gmmrec.features.store.cache import FeatureCache

    cache = FeatureCache.from_environment()
    if clear:
        cache.trim(0)
    size = sum(size for _, size, _ in cache.entries())
    click.echo(f"{cache.folder}: {size / 1e9:.2f} GB of at most {cache.limit / 1e9:g} GB")
