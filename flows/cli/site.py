"""Commands for the published site."""

import typer

from flows.cli.options import Config, open_service
from postproc.errors import InputError, ServiceError

app = typer.Typer()


@app.command()
def site(config: Config = None) -> None:
    """Draw every page, table and feed again from the published bulletins."""
    service = open_service(config)
    from tasks.bulletin.published import FRONT_PAGE, read_index
    from tasks.bulletin.repair import repair_published
    from tasks.site import rebuild_site

    lost = repair_published(service.store)
    if not (listings := read_index(service.store).bulletins):
        raise InputError("The store has no bulletin to draw", "Run `regimecast issue` first.")
    if faults := lost + rebuild_site(service.settings, service.store):
        raise ServiceError("\n".join(["The site is not complete.", *faults]))
    print(f"Drew {len(listings)} bulletin(s). Front page: {service.store.location(FRONT_PAGE)}")
