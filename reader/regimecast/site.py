"""All that one service has published."""

import os
from contextlib import suppress
from typing import Any

import pandas as pd

from regimecast.bulletin import Bulletin
from regimecast.days import Day, as_day
from regimecast.errors import NotPublished, Withdrawn
from regimecast.files import Files, with_dates


class Site:
    """Each call reads the files afresh, so a long-running program sees new bulletins."""

    def __init__(self, location: str | os.PathLike[str]) -> None:
        self._files = Files(location)

    def __repr__(self) -> str:
        return f"<regimecast.Site at {self._files}>"

    def bulletins(self) -> pd.DataFrame:
        """A row for each bulletin, newest first, with what is verified or withdrawn."""
        return with_dates(pd.DataFrame(self._listings()))

    def latest(self, *, allow_withdrawn: bool = False) -> Bulletin:
        """The bulletin of the newest start.

        Raises:
            Withdrawn: If it is withdrawn, unless that is allowed.
        """
        if not (listings := self._listings()):
            raise NotPublished(f"{self._files} has no bulletin yet.")
        return self._open(listings[0], allow_withdrawn)

    def bulletin(self, start: Day, *, allow_withdrawn: bool = False) -> Bulletin:
        """The bulletin of the forecast that started on this day.

        Raises:
            NotPublished: If there is none.
            Withdrawn: If it is withdrawn, unless that is allowed.
        """
        day, listings = str(as_day(start)), {b["start"]: b for b in self._listings()}
        if day not in listings:
            earlier = max((other for other in listings if other < day), default=None)
            hint = f" The last one before is that of {earlier}." if earlier else ""
            raise NotPublished(f"{self._files} has no bulletin that starts on {day}.{hint}")
        return self._open(listings[day], allow_withdrawn)

    def history(self) -> pd.DataFrame:
        """`history.csv`: every weekly forecast and its outcome, withdrawn ones included."""
        return self._files.table("history.csv")

    def impacts(self) -> pd.DataFrame:
        """`impacts.csv`: every impact forecast and its outcome."""
        return self._files.table("impacts.csv")

    def observed(self) -> pd.DataFrame:
        """`observed.csv`, also indexed by its `day`: the observed index of each regime.

        Its filter sees ten days ahead, so it is an outcome and never a predictor.
        """
        table = self._files.table("observed.csv")
        return table.set_axis(pd.DatetimeIndex(table["day"].to_numpy()))

    def _listings(self) -> list[dict[str, Any]]:
        try:
            return list(self._files.json("index.json")["bulletins"])
        except NotPublished as error:
            raise NotPublished(
                f"{error} Give the store's `public` folder, or the address that serves it, once a "
                "bulletin is out."
            ) from None

    def _open(self, listing: dict[str, Any], allow_withdrawn: bool) -> Bulletin:
        start, reason = listing["start"], listing.get("withdrawn")
        # The notice is written before the list says so.
        with suppress(NotPublished):
            reason = reason or self._files.json(f"bulletins/{start}/withdrawal.json")["reason"]
        if reason and not allow_withdrawn:
            raise Withdrawn(
                f"The bulletin of {start} is withdrawn: {reason} (Pass allow_withdrawn=True to "
                "read it all the same.)"
            )
        return Bulletin(self._files, self._files.json_of(start, "bulletin.json"), reason)
