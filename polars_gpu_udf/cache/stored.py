"""Translations and refusals on disk, each with the reads that must find the same again.

A function's *index* lists its last few translations. A translation is a chain of reads, and the
digest of all that they have found so far hides the next one, and at the end the outcome. So nothing
of an entry can be used, or its captured strings and tables be read, without those very facts.
"""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import hashlib
import json
from typing import TYPE_CHECKING, Any

from polars_gpu_udf.cache import building, disk, toolchain
from polars_gpu_udf.cache.descriptions import Describer, Indescribable, as_bytes, digest_of
from polars_gpu_udf.cache.encoding import decoded, encoded
from polars_gpu_udf.compiler.guards import checks
from polars_gpu_udf.compiler.guards.checks import Log, Read
from polars_gpu_udf.compiler.ir.constants import Constants
from polars_gpu_udf.compiler.ir.layout import lay_out
from polars_gpu_udf.compiler.ir.program import Program, Signature
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.config import Settings
from polars_gpu_udf.errors import log

if TYPE_CHECKING:
    from polars_gpu_udf.cache.lineage import Marks
    from polars_gpu_udf.compiler.guards.reads import Reads
    from polars_gpu_udf.compiler.ir.code import Kernel

Outcome = Program | Unsupported

_MOST_PER_FUNCTION = 4
_SHARE_OF_CACHE = 8  # one entry takes no more than this part of it
_NOT_PLAIN_FIELDS = "kernel", "inputs", "output", "constants"


class _StoredProgram(Program):
    """Its kernel is decoded only if it has to be built, as for another architecture."""

    _listing: bytes
    routines_digest: str

    @functools.cached_property
    def kernel(self) -> Kernel:
        from polars_gpu_udf.cache import listings

        return listings.restored(json.loads(self._listing))


class _Chain:
    """The reads so far, taken afresh."""

    def __init__(self, key: str, function: Any, *, keeps_set_order: bool) -> None:
        self.objects, self.reads = [function], list[Read]()
        self.describer, self._keeps_set_order = Describer(), keeps_set_order
        self._digest = hashlib.sha256(key.encode())

    def add_root(self, view: checks.View) -> None:
        self.log = Log(view, view(self.objects[0]), self.reads)
        self._add(self.log.expected)

    def add(self, read: Read) -> None:
        found = read.reader(*(arguments := read.arguments(self.objects)))
        self.reads.append(read := read._replace(expected=read.view(found)))
        if issubclass(type(found), checks.Facts):
            self._add(found.for_disk(*arguments, keeps_set_order=self._keeps_set_order))
        else:
            self._add(read.expected)
        self.objects.append(found)

    def _add(self, fingerprint: Any) -> None:
        self._digest.update(as_bytes(self.describer.fingerprint(fingerprint)))

    def add_filenames(self) -> None:
        self._add(sorted(self.describer.filenames))

    def _derived(self, purpose: bytes, size: int) -> bytes:
        return hashlib.shake_256(purpose + self._digest.digest()).digest(size)

    def proof(self) -> str:
        return self._derived(b"proof", 16).hex()

    def masked(self, data: bytes) -> bytes:
        """Its own inverse."""
        mask = self._derived(b"mask", len(data))
        return (int.from_bytes(data) ^ int.from_bytes(mask)).to_bytes(len(data))

    def sealed(self, step: Any) -> list[str]:
        """A step, which becomes part of the chain. The salt keeps two from sharing a mask."""
        text = json.dumps(step).encode()
        salt = hashlib.sha256(self._digest.digest() + text).hexdigest()[:16]
        proof = self.proof()
        self._digest.update(salt.encode())
        return [proof, salt, self.masked(text).hex()]

    def opened(self, proof: str, salt: str, text: str) -> Any:
        if proof != self.proof():
            raise LookupError("a read finds something else")
        self._digest.update(salt.encode())
        return json.loads(self.masked(bytes.fromhex(text)))


def key_of(marks: Marks, signature: Signature) -> str:
    """Raises `Indescribable`."""
    digests = (ascii(mark) if isinstance(mark, str) else digest_of(mark).hex() for mark in marks)
    return disk.key_of("index", toolchain.of_translations(), ascii(signature), *digests)


def _index(key: str, settings: Settings) -> list[Any]:
    return disk.load_note(settings.cache_folder, key) or []


def _names_places(outcome: Outcome) -> bool:
    return isinstance(outcome, Unsupported) or bool(outcome.interpreted or outcome.always_raises)


# Storing


def store(
    key: str, record: Reads, outcome: Outcome, signature: Signature, settings: Settings
) -> None:
    """It is left out if any of it cannot be described."""
    function = record.objects[0]
    chain = _Chain(key, function, keeps_set_order=record.keeps_set_order)
    try:
        steps = [chain.sealed(encoded(record.whole.view, chain.describer))]
        chain.add_root(record.whole.view)
        for read in record.log:
            steps.append(chain.sealed(_encoded_read(read, chain.describer)))
            chain.add(read)
        if _names_places(outcome):
            chain.add_filenames()
        # They were taken a second time, so they must be what the translation saw.
        if _expected(chain.log) != _expected(record.whole):
            raise Indescribable("facts that keep changing")
        content = _packed(outcome, signature, chain.describer)
        if len(content) > settings.cache_limit // _SHARE_OF_CACHE:
            raise Indescribable("tables this large")
    except Exception as problem:  # a reader may raise anything
        log.info("the translation is not kept on disk, for %s", problem)
        return
    steps.append(chain.sealed(hashlib.sha256(content).hexdigest()))
    entry = [record.keeps_set_order, _names_places(outcome), steps]
    index = [entry, *(other for other in _index(key, settings) if other != entry)]
    folder, limit = settings.cache_folder, settings.cache_limit
    with contextlib.suppress(OSError):
        disk.store(folder, disk.key_of(chain.proof()), chain.masked(content), limit, disk.NOTE)
    disk.store_note(folder, key, index[:_MOST_PER_FUNCTION], limit)


def _expected(log: Log) -> list[Any]:
    return [log.expected, *(read.expected for read in log.reads)]


def _encoded_read(read: Read, describer: Describer) -> Any:
    earlier = dict(read.earlier)
    args = [None if place in earlier else each for place, each in enumerate(read.args)]
    return [read.earlier, *(encoded(each, describer) for each in (read.view, read.reader, *args))]


def _packed(outcome: Outcome, signature: Signature, describer: Describer) -> bytes:
    from polars_gpu_udf.cache import listings

    if isinstance(outcome, Unsupported):
        fields = dict(vars(outcome))
        return json.dumps({name: encoded(v, describer) for name, v in fields.items()}).encode()
    names = [field.name for field in dataclasses.fields(Program)]
    names = [*(name for name in names if name not in _NOT_PLAIN_FIELDS), *Program.DERIVED]
    fields = {name: getattr(outcome, name) for name in names}
    dtype = outcome.output.dtype
    fields["output"] = None if dtype is signature.return_dtype else dtype, outcome.output.slot
    fields["routines_digest"] = building.routines_digest(outcome.kernel)
    head = json.dumps({name: encoded(value, describer) for name, value in fields.items()})
    listing = json.dumps(listings.listed(outcome.kernel), separators=(",", ":"))
    return b"\n".join([head.encode(), listing.encode(), outcome.constants.packed()])


# Loading


def load(
    key: str, function: Any, signature: Signature, settings: Settings
) -> tuple[Log, list[Any], Outcome] | None:
    """The reads, what they find, and the outcome, of a stored translation that still holds."""
    for keeps_set_order, names_places, steps in _index(key, settings):
        chain = _Chain(key, function, keeps_set_order=keeps_set_order)
        try:
            chain.add_root(decoded(chain.opened(*steps[0]), chain.describer))
            for step in steps[1:-1]:
                chain.add(_decoded_read(chain.opened(*step), chain.describer))
            if names_places:
                chain.add_filenames()
            chain.opened(*steps[-1])
            content = disk.load(settings.cache_folder, disk.key_of(chain.proof()), disk.NOTE)
            return chain.log, chain.objects, _unpacked(chain.masked(content), signature, chain)
        except Exception as problem:  # so much has changed that a read makes no sense
            log.debug(
                "a stored translation does not hold at read %d: %s", len(chain.reads), problem
            )
    return None


def _decoded_read(data: Any, describer: Describer) -> Read:
    earlier, *parts = data
    view, reader, *args = (decoded(part, describer) for part in parts)
    return Read(reader, tuple(args), tuple(map(tuple, earlier)), view, None)


def _unpacked(content: bytes, signature: Signature, chain: _Chain) -> Outcome:
    head, *rest = content.split(b"\n", 2)
    fields = {name: decoded(value, chain.describer) for name, value in json.loads(head).items()}
    if not rest:
        refusal = Unsupported(fields["construct"])
        vars(refusal).update(fields)
        return refusal
    program, (dtype, slot) = object.__new__(_StoredProgram), fields["output"]
    (fields["output"],) = lay_out([("", signature.return_dtype if dtype is None else dtype)], slot)
    fields["inputs"] = lay_out([("", each) for each in signature.dtypes])
    fields["constants"] = Constants.unpacked(rest[1], chain.objects)
    vars(program).update(fields, _listing=rest[0])
    return program
