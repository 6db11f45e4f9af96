//! One call from its arrival to its record. A call that delegates its work records each step of
//! that work too, in the same way.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::live::Live;
use super::reply::canonical;
use super::{Answer, Call, Caller, Checker, Refusal, Reply, Shape, Task, Trace, Version};
use crate::audit::{self, ModelCall};
use crate::policy::{Decision, Question};
use crate::project::{self, ColumnRef, Project};
use crate::sql;

/// Even a call that has used up its time waits this long for another process's lock on the log.
const LEAST_PATIENCE: Duration = Duration::from_secs(2);

/// A call in progress.
pub struct Visit<'a> {
    live: &'a Live,
    version: &'a Arc<Version>,
    call: &'a Call,
    trace: Trace,
    /// The session that the call was let into.
    pub session: Option<String>,
    /// The id that the records of one question share.
    pub task: Option<String>,
    pub model_calls: Vec<ModelCall>,
}

impl<'a> Visit<'a> {
    pub(super) fn new(live: &'a Live, version: &'a Arc<Version>, call: &'a Call) -> Self {
        let trace = Trace::default();
        Self { live, version, call, trace, session: None, task: None, model_calls: Vec::new() }
    }

    /// It stays the same throughout the call, even across a reload.
    pub fn version(&self) -> &'a Arc<Version> {
        self.version
    }

    pub fn call(&self) -> &'a Call {
        self.call
    }

    /// What the steps have found out so far.
    pub fn trace(&self) -> &Trace {
        &self.trace
    }

    /// Asks Cedar about something other than a statement.
    pub fn permit(
        &mut self,
        caller: &Caller,
        questions: impl IntoIterator<Item = Question>,
    ) -> Result<(), Refusal> {
        let decision = Decision::all(questions.into_iter().map(|it| caller.access.decide(it)));
        if !decision.allowed {
            self.trace.policies = decision.policies;
            return Err(Refusal::not_allowed());
        }
        let so_far = Decision { allowed: true, policies: Arc::clone(&self.trace.policies) };
        self.trace.policies = Decision::all([so_far, decision]).policies;
        Ok(())
    }

    /// Opens the pipeline to a caller who may use `tool`. `checker` is the version's own, or one
    /// made from it by [`Checker::within`].
    pub fn admit<'t>(
        &'t mut self,
        checker: &'t Checker,
        caller: &'t Caller,
        tool: &str,
    ) -> Result<Task<'t>, Refusal> {
        let admitted = checker.admit(caller, tool, &mut self.trace)?;
        let (engine, cancel) = (&self.version.common.engine, &self.call.cancel);
        Ok(Task { admitted, engine, cancel, trace: &mut self.trace })
    }

    /// Does part of this call's work under a record of its own.
    pub fn step(
        &self,
        call: &Call,
        work: impl FnOnce(&mut Visit<'_>) -> Result<Answer, Refusal>,
    ) -> (Reply, Trace) {
        let (session, task) = (self.session.clone(), self.task.clone());
        let mut step = Visit { session, task, ..Visit::new(self.live, self.version, call) };
        (step.record(&call.tool, Shape::Plain, work), step.trace)
    }

    /// Makes this call's record describe the statement that decides its reply.
    pub fn rest_on(&mut self, trace: Trace) {
        self.trace = trace;
    }

    /// Fails once nothing that the call goes on to do could be delivered.
    pub fn check_wanted(&self) -> Result<(), Refusal> {
        if self.live.log.stopped() {
            return Err(Refusal::audit_stopped());
        }
        if self.call.cancel.is_cancelled() {
            return Err(Refusal::cancelled());
        }
        self.version.check_current()
    }

    pub(super) fn record(
        &mut self,
        tool: &str,
        shape: Shape,
        work: impl FnOnce(&mut Self) -> Result<Answer, Refusal>,
    ) -> Reply {
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            self.check_wanted()?;
            let outcome = sql::with_stack(|| work(self));
            // A policy may have been tightened while the query ran.
            self.check_wanted().and(outcome)
        }));
        let outcome = outcome.unwrap_or_else(|_| Err(Refusal::panicked()));
        let patience = Instant::now() + LEAST_PATIENCE;
        let deadline = (self.call.arrived + self.version.common.timeout).max(patience);
        let (facts, request, decided) = (self.facts(tool), canonical(self.call), Instant::now());
        let reply = Reply::record(&self.live.log, facts, &request, outcome, shape, deadline);
        self.live.meter.count(tool, &reply, self.call.arrived, decided);
        reply
    }

    fn facts(&self, tool: &str) -> audit::Request {
        let (project, trace) = (self.version.checker().catalog().project(), &self.trace);
        let read = trace.reads.iter().flat_map(|(model, columns)| {
            columns.iter().map(|&column| ColumnRef { model: *model, column })
        });
        let mut columns_read = by_model(project, read);
        for &(model, _) in &trace.reads {
            columns_read.entry(project[model].name.to_string()).or_default();
        }
        audit::Request {
            caller: on_record(self.version.checker().policies().caller()),
            session: self.session.clone(),
            task: self.task.clone(),
            tool: tool.into(),
            policies: trace.policies.iter().map(ToString::to_string).collect(),
            rules: trace.verdicts.iter().map(|(id, verdict)| (id.to_string(), *verdict)).collect(),
            columns_read,
            columns_denied: by_model(project, trace.denied_columns.iter().copied()),
            rewritten: trace.rewritten.is_some(),
            version: self.version.common.digest.clone(),
            model_calls: self.model_calls.clone(),
            ..Default::default()
        }
    }
}

fn on_record(caller: &project::Caller) -> audit::Caller {
    let properties = caller.properties.iter().map(|(name, it)| (name.to_string(), it.to_json()));
    audit::Caller {
        id: caller.id.to_string(),
        groups: caller.groups.iter().map(ToString::to_string).collect(),
        preset: caller.preset.as_ref().map(ToString::to_string),
        properties: properties.collect(),
    }
}

fn by_model(project: &Project, columns: impl IntoIterator<Item = ColumnRef>) -> audit::Columns {
    let mut named = audit::Columns::new();
    for column in columns {
        let model = named.entry(project[column.model].name.to_string()).or_default();
        model.insert(project[column].name.to_string());
    }
    named
}
