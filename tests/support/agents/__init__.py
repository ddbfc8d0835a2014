"""Scripted operations, coding and document-search agents, with correct and faulty versions.

Each domain's tasks are in its YAML file. Wordings are split into `development`, which may be used to tune checks, and
`held_out`, which was written before the checks and is only used to measure them.
"""

from tests.support.agents.agent import CHECKS_BY_FAULT, ScriptedAgent
from tests.support.agents.cases import Case, build_case, build_case_request, build_case_spans, generate_cases
from tests.support.agents.scripts import DOMAINS, load_domain

operations_agent = ScriptedAgent("operations")
coding_agent = ScriptedAgent("coding")
documents_agent = ScriptedAgent("documents")
faulty_operations_agent = ScriptedAgent("operations", faults=CHECKS_BY_FAULT)
faulty_coding_agent = ScriptedAgent("coding", faults=CHECKS_BY_FAULT)
faulty_documents_agent = ScriptedAgent("documents", faults=CHECKS_BY_FAULT)

__all__ = [
    "CHECKS_BY_FAULT",
    "DOMAINS",
    "Case",
    "ScriptedAgent",
    "build_case",
    "build_case_request",
    "build_case_spans",
    "generate_cases",
    "load_domain",
]
