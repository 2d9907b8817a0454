"""Small faults put into OpenCL kernels by machine, and what the suite's own check makes of each."""

import random
import re
import warnings
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import cache
from time import perf_counter
from types import SimpleNamespace

import numpy as np

import bench
from bench._errors import CompileError, WrongOutputError
from bench._inputs.records import Records
from bench._measure.feasibility import blank_measurement
from bench._measure.modes import native_mode
from bench._processes.worker import WorkerError
from bench._results.model import Measurement
from bench._results.privacy import in_full
from bench._run import datasets
from bench._run.remote_worker import RemoteWorker
from bench._run.runner import Runner
from bench._units import KIB, MIB
from bench._workloads.loading import task_for
from bench._workloads.task import SEED

from support import opencl_cpu, task_named
from textbook import QUESTIONS

SURVIVED, DISCARDED = "survived", "does not compile"
CRASHED, HUNG = "crashed", "hung"
_NESTED = r"(?:[^()]|\((?:[^()]|\([^()]*\))*\))*"


def _swaps(*pairs):
    """A binary operator has a space on each side, and a pointer's star has not."""
    return [(rf"(?<= ){re.escape(old)}(?= |$)", new) for old, new in map(str.split, pairs)]


RULES = {
    "bound": [
        *_swaps("< <=", "<= <", "> >=", ">= >"),
        (r" [-+] 1\b", ""),
        (r"(for \(\w+ \w+ = )([^,;]+)", r"\1\2 + 1"),
    ],
    "operator": [
        *_swaps("+ -", "- +", "* +", "/ *", "% /", "+= -=", "== !=", "!= ==", "&& ||", "|| &&"),
        *_swaps("<< >>", ">> <<", "& |", "| &", "^ |", "|= &="),
        (r"\bmin\(", "max("),
        (r"\bmax\(", "min("),
    ],
    "guard": [
        (r"\bbarrier\(\w+\);", ";"),
        (rf"\bif \({_NESTED}\) (?:return|break);", ";"),
        (rf"\bif \({_NESTED}\)(?! return;| break;)", "if (1)"),
        (r"(?<=[(;] |.\(|& )[\w +]+ < \w+ && ", ""),
        (rf"\bmin\(([^(),]+), {_NESTED}\)", r"(\1)"),
    ],
    "index": [
        # The sizes in declarations are macros, or numbers above 3.
        (r"\[([^][]*[a-z][^][]*|[0-3])\]", r"[(\1) + 1]"),
        (r"\[[^][]*[a-z][^][]*\]", "[0]"),
        (r"\bget_global_id\b", "get_local_id"),
        (r"\.x\b", ".y"),
        (r"(?<=\+ |= )\w+_offset\b|\b\w+_offset(?= \+)", "0"),
    ],
}


@dataclass(frozen=True)
class Mutant:
    kind: str
    place: str
    before: str
    after: str
    text: str

    def __str__(self):
        return f"{self.place}: `{self.before}` became `{self.after}`"


def mutants_of(source, numbers):
    """Make every mutant of those lines, which count from 0."""
    lines, places, found = source.text.split("\n"), _places(source), {}
    for number in sorted(numbers):
        code = _code_of(lines[number])
        for kind, rules in RULES.items():
            for pattern, new in rules:
                for match in re.finditer(pattern, code):
                    after = code[: match.start()] + match.expand(new) + code[match.end() :]
                    text = "\n".join([*lines[:number], after, *lines[number + 1 :]])
                    words = (" ".join(each.split()) for each in (code, after))
                    found.setdefault(text, Mutant(kind, places[number], *words, text))
    return list(found.values())


def drawn(mutants, per_kind, seed):
    """Barriers are too few to be drawn by chance, so all of them come on top."""
    rng, chosen = random.Random(seed), []
    for kind in RULES:
        of_kind = [each for each in mutants if each.kind == kind and "barrier(" not in each.before]
        rng.shuffle(of_kind)
        chosen += of_kind[:per_kind]
    return chosen + [each for each in mutants if "barrier(" in each.before]


def _code_of(line):
    return line.partition("//")[0].rstrip()


def _places(source):
    """Headers have been put in, so only the directives tell a line's place."""
    name, number, places = source.file_name, 1, []
    for line in source.text.split("\n"):
        places.append(f"{name}:{number}")
        moved = re.match(r'#line (\d+) "(.*)"', line)
        name, number = (moved[2], int(moved[1])) if moved else (name, number + 1)
    return places


def _with_branches_named(text):
    """Only the compiler knows its own macros, so it is made to name each branch that it takes."""
    lines = text.split("\n")
    named = (
        f"{line}\n#error taken_{number}" if re.match("#(if|el)", line) else line
        for number, line in enumerate(lines)
    )
    return "\n".join([*named, "#error taken_0"])


def _definitions(lines, taken):
    """Yield the numbers of the lines of each macro, function or declaration that is compiled."""
    branches, macro, other, depth = [], [], [], 0
    for number, code in enumerate(lines):
        if re.match("#(if|el|endif)", code):
            branches = branches if code.startswith("#if") else branches[:-1]
            branches += [] if code.startswith("#endif") else [number in taken]
        elif not (code and all(branches)):
            continue
        elif macro or code.startswith("#define"):
            macro.append(number)
            if not code.endswith("\\"):
                yield macro
                macro = []
        elif not code.startswith("#"):
            other.append(number)
            depth += code.count("{") - code.count("}")
            if not depth and code.endswith(("}", ";")):
                yield other
                other = []


def _lines_reached(text, taken, function):
    """Give the lines of a kernel, and of the functions and macros that it uses."""
    lines, named, heads = [_code_of(line) for line in text.split("\n")], {}, []

    def words(numbers):
        return {word for number in numbers for word in re.findall(r"\w+", lines[number])}

    for numbers in _definitions(lines, taken):
        head = re.sub(rf"__attribute__\({_NESTED}\)", "", lines[numbers[0]])
        if name := re.match(r"#define (\w+)", head) or re.match(r"[\w ]* (\w+)\(", head):
            named[name[1]] = numbers
        if not head.startswith("#"):
            heads.append((words(numbers[:1]), numbers))
    # A macro may stand for the kernel's head.
    names = {function} | {name for name in named if function in words(named[name][:1])}
    (reached,) = (set(numbers) for head, numbers in heads if head & names)
    while more := {n for word in words(reached) for n in named.get(word, ())} - reached:
        reached |= more
    return reached


def install(worker, text):
    """In the worker: build this text in place of any other, so that the data can be used again."""
    worker.load_libraries()
    (context,) = worker._own
    backend = context.backend
    context._programs.clear()
    backend._programs.clear()
    backend._built = lambda source, *rest, **more: type(backend)._built(
        backend, replace(source, text=text), *rest, **more
    )


def raw_answers(worker, case, task, example):
    """In the worker: the arrays as a call leaves them, which no part of the check has seen."""
    (problem, inputs), answers = example, []
    for in_halves in (False, True) if problem.tiles[1:] else (False,):
        route = worker.route(case, task, problem, in_halves=in_halves, inputs=inputs)
        for array in route.problem.inputs:
            route.arrays[array.name][:] = inputs[array.name]
        for array in route.outputs:
            route.arrays[array.name].view(np.uint8)[:] = 0x5A
        route.push()
        route.run()
        route.pull()
        for array in (array for array in route.problem.arrays if array.comes_back):
            where = f"{array.name} on {problem.size:,} bytes{' in halves' * in_halves}"
            answers.append((where, route.arrays[array.name].copy()))
    return answers


@dataclass(frozen=True)
class Subject:
    """A task, with the data that the suite checks it on, and other data that it never sees."""

    task: object
    shared: dict
    edges: list
    unseen: list


@cache
def subject_named(name):
    task, sizes, unseen = _example(name) if name in QUESTIONS else _shipped(name)
    with task.running():
        shared = {(task.name, size): datasets.prepare(task, size, SEED).shared for size in sizes}
        return Subject(task, shared, datasets.edge_datasets(task, SEED), unseen)


def _shipped(name):
    task, rng = task_named(name), np.random.default_rng(77)
    # From 8 MiB up, revcomp takes a branch of its own.
    sizes = [4 * KIB, 8 * MIB if name == "revcomp" else MIB]
    others = [*rng.integers(1, 300, 4), *rng.integers(300, 200_000, 6), sizes[-1] + 70_001]
    unseen = [task.example(int(size), seed) for seed, size in enumerate(others, 100)]
    unseen += task.edges(seed=99)
    if task.reads == "sequences":
        for letters in (bytes(range(256)), b"-", b"ACGTacgt" * 20 + b"NU-.~"):
            row = rng.choice(np.frombuffer(letters, np.uint8), rng.integers(150_000, 300_000))
            unseen.append(task.configured(task.values, Records.of(row)).example(len(row), 1))
    return task, [task.describe(size).size for size in sizes], unseen


def _example(name):
    (reference, make, peers), options = QUESTIONS[name]

    def task_on(args):
        return task_for(
            bench.Workload(name="asked", reference=reference, args=args, peers=peers, **options)
        )

    unseen = []
    for seed, n in enumerate((3, 31, 64, 257, 300) if name == "heat" else (40, 256, 999, 70_001)):
        other = task_on(make(np.random.default_rng(100 + seed), n))
        problem = other.describe(*other.own_sizes([], [], 1 << 32))
        unseen.append((problem, other.inputs_of(problem)))
    task = task_on(make)
    return task, task.own_sizes([], [4 * KIB, MIB], 1 << 32), unseen


class Trial:
    """One kernel on one device, whose mutants take turns in a worker."""

    def __init__(self, subject, variant, worker):
        self._subject, self._worker, self._is_used = subject, worker, False
        task, device = subject.task, worker.device
        cases = (
            task.case(size, device.info.id, native_mode(device), variant)
            for _, size in subject.shared
        )
        self._blanks = [blank_measurement(case, task, device) for case in cases]
        self._raw = raw_answers, replace(self._blanks[0].case, mode="pageable"), task
        self._patience_s, self._limit_s = worker.timeout_s, worker.timeout_s
        self._kernels = task.variants[variant]
        self.source = self._kernels.sources["opencl"]

    def mutants(self):
        text = self.source.text
        function = getattr(self._kernels, "function", "") or re.search(r"void (\w+)\(", text)[1]
        self._install(_with_branches_named(text))
        try:
            self._worker.call(*self._raw, self._subject.unseen[0])
        except CompileError as error:
            taken = set(map(int, re.findall(r"taken_(\d+)", str(error))))
        return mutants_of(self.source, _lines_reached(text, taken, function))

    def require_original_to_pass(self):
        """Or every mutant would count as caught. Its time tells a hang from a slow compiler."""
        self._limit_s = self._patience_s
        self._install(self.source.text)
        start = perf_counter()
        assert (reason := self._fault()) == "", reason
        self._limit_s = 3 + 2 * (perf_counter() - start)
        self._expected = [self._worker.call(*self._raw, each) for each in self._subject.unseen]

    def outcome(self, mutant):
        was_used = self._is_used
        self._install(mutant.text)
        self._worker.timeout_s = self._limit_s
        outcome = _outcome_of(self._fault())
        self._is_used = outcome not in (CRASHED, HUNG)
        # An earlier mutant may have spoilt the heap, so a crash only counts in a new worker.
        return self.outcome(mutant) if outcome == CRASHED and was_used else outcome

    def difference(self, mutant):
        """Say where its answer is not the original's. The check has no part in this."""
        ordered = np.sort if self._subject.task.description.same else np.asarray
        self._install(mutant.text)
        for example, originals in zip(self._subject.unseen, self._expected, strict=True):
            try:
                answers = self._worker.call(*self._raw, example)
            except (WorkerError, WrongOutputError) as error:
                if _outcome_of(str(error)) != CRASHED:
                    return f"the call: {error}"
                # Guard zones do not see a read. Whether that kills depends on the heap, and a
                # call that dies gives no answer, in the suite as here.
                warnings.warn(f"{mutant}, passed, and crashed on other data", stacklevel=1)
                self._install(mutant.text)
                continue
            for (where, expected), (_, got) in zip(originals, answers, strict=True):
                if not _are_alike(ordered(expected), ordered(got)):
                    return where
        return ""

    def _install(self, text):
        self._worker.timeout_s = self._patience_s
        try:
            self._worker.call(install, text)
        except WorkerError:  # Freeing the last mutant's arrays may show what that did to the heap.
            self._worker.call(install, text)

    def _fault(self):
        """Take each case through the runner, as a check without timing does."""
        task = self._subject.task
        plan = SimpleNamespace(
            rule=None,
            blanks=self._blanks,
            tasks={task.name: task},
            method_for=lambda case: None,
            is_quick=False,
            is_in_rows=lambda case: False,
        )
        runner = Runner(plan, SimpleNamespace(begin=lambda step, cost: None))
        runner._edges[task.name] = self._subject.edges
        runner._untimed = dict.fromkeys(self._subject.shared, "")
        for blank in self._blanks:
            for found in runner._run_case(self._worker, blank):
                if isinstance(found, Measurement) and found.status != "ok":
                    assert found.is_fault, found.reason
                    return in_full(found.reason)
        return ""


def _outcome_of(reason):
    outcomes = {
        "^$": SURVIVED,
        "does not compile": DISCARDED,
        "the worker died": CRASHED,
        "no answer within": HUNG,
        "it wrote (past|before)": "wrote outside an array",
        "edge check|arguments for n=": "wrong on an edge",
        "": "wrong at a size",
    }
    return next(outcome for words, outcome in outcomes.items() if re.search(words, reason))


def _are_alike(expected, got):
    if expected.shape != got.shape or expected.dtype.kind != "f":
        return np.array_equal(expected, got)
    return np.allclose(got, expected, rtol=1e-3, atol=1e-4)


@contextmanager
def trial_of(name, variant="mine", kind="cpu"):
    """As an `apu`, the CPU gets the GPU's shape of a tuned kernel."""
    device, subject = opencl_cpu(), subject_named(name)
    device = replace(device, info=replace(device.info, kind=kind))
    with closing(RemoteWorker(device, subject.shared)) as worker:
        trial = Trial(subject, variant, worker)
        trial.require_original_to_pass()
        yield trial
        trial.require_original_to_pass()  # No mutant has spoilt the data for those after it.
