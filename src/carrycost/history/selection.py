"""The filter that picks the requests that pay. It never changes how items are sized."""

from typing import NamedTuple

from carrycost.history.outline import Outline
from carrycost.history.projects import project_of
from carrycost.model.session import Session

TRIAL_FOLDER = "carrycost-trial-"  # begins the name of the temporary folder of each run of a trial


class Selection(NamedTuple):
    start: int | None = None  # Unix milliseconds
    end: int | None = None  # exclusive
    project: str = ""  # part of its name or of the working directory's path, in any letter case
    project_folder: str = ""  # or a folder, which takes in everything below it
    session: str = ""  # the start of an id
    person: str = ""  # the label of an export, in any letter case
    trials: bool = False  # also the sessions of trials, which are no everyday work
    repository: str = ""  # a project's whole name

    @property
    def has_dates(self) -> bool:
        return self.start is not None or self.end is not None

    def may_pay(self, outline: Outline) -> bool:
        if not self._has_session(outline):
            return False
        return not self.has_dates or outline.has_time_in(self._period())

    def paying(self, session: Session, copies: frozenset[int]) -> list[int]:
        if not self._has_session(session):
            return []
        owned = [index for index in range(len(session.requests)) if index not in copies]
        if not self.has_dates:
            return owned
        period = self._period()
        return [index for index in owned if session.requests[index].time in period]

    def in_period(self, outline: Outline) -> list[int]:
        """Return the indexes of the requests that were made in the period."""
        period, times = self._period(), enumerate(outline.times())
        return [index for index, time in times if not self.has_dates or time in period]

    def _period(self) -> range:
        return range(self.start or 1, self.end or 2**62)  # a request without a time is on no day

    def _has_session(self, session: Session | Outline) -> bool:
        person = session.person if isinstance(session, Session) else ""  # only exports have one
        return (
            session.id.startswith(self.session)
            and (self.trials or TRIAL_FOLDER not in session.project)
            and (not self.repository or project_of(session) == self.repository)
            and self.person.casefold() in ("", person.casefold())
            and (self.has_project(session.project) or self._has_repository(session.repository))
        )

    def _has_repository(self, name: str) -> bool:
        return not self.project_folder and self.project.lower() in name

    def has_project(self, project: str) -> bool:
        if self.project_folder:
            folder = self.project_folder.replace("\\", "/").rstrip("/")
            return f"{project}/".replace("\\", "/").startswith(f"{folder}/")
        return self.project.lower() in project.lower()
