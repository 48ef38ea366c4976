# ruff: noqa: F401
from evaluations.models.agents import RemoteSpelling, RemoteTurn, StoredAgent
from evaluations.models.audits import Audit
from evaluations.models.downloads import Download, Fetch
from evaluations.models.exports import Export
from evaluations.models.findings import Finding, Tag, TagReview
from evaluations.models.hosts import Host
from evaluations.models.imports import Import, ImportEntry, ResultImport
from evaluations.models.jobs import Job
from evaluations.models.packs import Pack, Task, Upload
from evaluations.models.people import Pseudonym, Rating, RatingDraft
from evaluations.models.pools import PoolServer, PoolSession
from evaluations.models.queue import Comparison, Release
from evaluations.models.rechecks import Recheck
from evaluations.models.rulings import KnownAnswer, Ruling
from evaluations.models.scanners import Scan, ScanAnswer, Scanner, TagProposal
from evaluations.models.search import SearchChunk
from evaluations.models.sessions import Command, Event, FileNote, Session
from evaluations.models.studies import AbandonedDraw, ConsentText, Study
from evaluations.models.tokens import ApiToken
from evaluations.models.work import Assignment, Enrolment
