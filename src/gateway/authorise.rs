//! Steps 1 to 3: parse, bind, and authorise what the statement reads.

use super::{Caller, Checker, Refusal, Trace};
use crate::lineage::Reads;
use crate::policy::Decision;
use crate::sql::{self, Plan, Statement};

/// Proof that a caller may use a tool and receive its answers.
pub struct Admitted<'a> {
    checker: &'a Checker,
    caller: &'a Caller,
    decision: Decision,
}

/// Proof that a caller may read all that a plan reads.
pub(super) struct Authorised {
    statement: Statement,
    plan: Plan,
    reads: Reads,
}

/// A refusal, with a statement that may do instead but has not been checked.
pub(super) struct Stopped {
    pub refusal: Refusal,
    pub candidate: Option<String>,
}

impl From<Refusal> for Box<Stopped> {
    fn from(refusal: Refusal) -> Self {
        Self::new(Stopped { refusal, candidate: None })
    }
}

impl<'a> Admitted<'a> {
    pub(super) fn new(
        checker: &'a Checker,
        caller: &'a Caller,
        tool: &str,
        trace: &mut Trace,
    ) -> Result<Self, Refusal> {
        let questions = caller.task_questions(tool, checker.policies.profile());
        let decision = Decision::all(questions.into_iter().map(|it| caller.access.decide(it)));
        trace.policies = decision.policies.clone();
        if !decision.allowed {
            return Err(Refusal::by_policy("the policy does not let you use this tool"));
        }
        if !caller.capability.sql {
            trace.policies = Default::default();
            return Err(Refusal::by_policy("the capability does not include SQL"));
        }
        Ok(Self { checker, caller, decision })
    }

    pub(super) fn checker(&self) -> &'a Checker {
        self.checker
    }

    pub(super) fn caller(&self) -> &'a Caller {
        self.caller
    }

    pub(super) fn authorise(
        &self,
        text: &str,
        trace: &mut Trace,
    ) -> Result<Authorised, Box<Stopped>> {
        let Checker { catalog, lineage, .. } = self.checker;
        let refuse = |error| Refusal::of_sql(&error, text);
        let statement = catalog.parse(text).map_err(refuse)?;
        let plan = sql::bind(catalog, &statement, &self.caller.properties).map_err(refuse)?;
        let reads = Reads::of(&plan);
        trace.reads = reads.models().map(|(model, columns)| (model, columns.to_vec())).collect();

        if let Err(denial) = lineage.check(&statement, &plan) {
            trace.denied_columns = denial.columns;
            let refusal = refuse(denial.error);
            return Err(Box::new(Stopped { refusal, candidate: denial.suggestion }));
        }

        let decision = self.caller.access.decide_reads(catalog.project(), &reads);
        let decision = Decision::all([self.decision.clone(), decision]);
        trace.policies = decision.policies;
        if !decision.allowed {
            let hint = "the policy does not let you read all that this statement reads";
            return Err(Refusal::by_policy(hint).into());
        }
        Ok(Authorised { statement, plan, reads })
    }
}

impl Authorised {
    pub fn statement(&self) -> &Statement {
        &self.statement
    }

    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    pub fn reads(&self) -> &Reads {
        &self.reads
    }
}
