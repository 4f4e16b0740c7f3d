import click


@click.command("cache")
@click.option("--clear", is_flag=True, help="Delete every cached feature.")
def command(clear: bool) -> None:
    """Show or clear the feature cache.

    GMMREC_CACHE moves it, GMMREC_CACHE_GB sets its size limit, and GMMREC_CACHE_DAYS how long an unused entry stays.
    """
    from gmmrec.features.store.cache import FeatureCache

    cache = FeatureCache.from_environment()
    if clear:
        cache.clear()
    cache.trim()
    size = sum(size for _, size, _ in cache.entries())
    click.echo(f"{cache.folder}: {size / 1e9:.2f} GB of at most {cache.limit / 1e9:g} GB, kept {cache.days:g} days")
