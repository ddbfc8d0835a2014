"""Leases, by which the processes that share a store coordinate their background jobs."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from tracesieve.store.documents import DocumentWrite
from tracesieve.store.repositories.base import Repository

LEASE_KIND = "claim"


@dataclass
class Lease:
    """A process's lease on a worker index or on a pause of all jobs.

    Attributes:
        holder: The id of the process.
        until_ns: The expiry time, by the store's clock.
        obeys: The keys of the pause leases for which the holder has stopped its jobs.
    """

    holder: str
    until_ns: int
    obeys: list[str] = field(default_factory=list)


class LeaseRepository(Repository):
    def list_active_leases(self) -> dict[str, Lease]:
        """Return the unexpired leases by key."""
        now_ns = self._database.get_time_ns()
        leases = self._documents.list_documents(LEASE_KIND, Lease)
        return {key: lease for key, lease in leases.items() if lease.until_ns > now_ns}

    def save_lease(self, keys: Iterable[str], lease: Lease) -> None:
        """Atomically write `lease` under each of `keys`."""
        self._documents.write_documents(DocumentWrite(LEASE_KIND, key, lease) for key in keys)

    def delete_lease(self, key: str) -> None:
        self._documents.put_document(LEASE_KIND, key, None)
