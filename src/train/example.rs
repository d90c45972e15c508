//! A labelled run as training and evaluation see it: features on one side, targets on the other.

use std::sync::Arc;

use crate::calibrate::{Case, Scored, Scorer};
use crate::graph::RunGraph;
use crate::ml;
use crate::ml::encoder::{Encoder, UNWATCHED};
use crate::ml::features::Features;
use crate::ml::model::TrainingData;
use crate::text::fingerprint;
use crate::trace::{FailureType, Labels, Outcome, Run, StepKind, Trace};

pub struct Example {
    pub features: Features,
    /// Runs of one group stay on one side of every split.
    pub group: u64,
    pub system: Option<String>,
    /// The file that it was read from.
    pub source: Arc<str>,
    pub outcome: Outcome,
    pub outside: Option<OutsideBlame>,
    pub labeller: Option<String>,
    pub decisive: Option<usize>,
    /// Whether each step is wrong, where a label says.
    pub wrong: Vec<Option<bool>>,
    /// The same, completed with what other labels imply. For training only.
    pub presumed_wrong: Vec<Option<bool>>,
    /// Whether those come from `faults` alone, which say nothing of steps that were misled.
    pub is_presumed_from_faults: bool,
    pub faults: Option<Vec<FaultLabel>>,
}

/// Blame that stands in for the local scorer's.
#[derive(Clone)]
pub struct OutsideBlame {
    pub scorer: Scorer,
    pub blame: Vec<f64>,
}

impl OutsideBlame {
    pub fn scorer_of(outside: Option<&Self>) -> Scorer {
        outside.map_or(Scorer::Local, |outside| outside.scorer.clone())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FaultLabel {
    /// Numbered as in `Speakers`. An agent that never speaks gets a number past those, so it
    /// can only be missed.
    pub agent: usize,
    pub failure: Option<FailureType>,
}

impl Example {
    pub fn of_all(runs: &[Run], encoder: &Encoder) -> ml::Result<Vec<Self>> {
        let graphs = RunGraph::of_all(runs);
        let traces: Vec<_> = runs.iter().map(|run| &*run.trace).zip(&graphs).collect();
        let features = Features::of_all(&traces, encoder, UNWATCHED)?;
        Ok(runs
            .iter()
            .zip(features)
            .map(|(run, features)| Self::new(run, features))
            .collect())
    }

    fn new(
        Run {
            trace,
            labels,
            source,
        }: &Run,
        features: Features,
    ) -> Self {
        let wrong: Vec<_> = trace
            .indexed()
            .map(|(ix, _)| labels.wrong.get(&ix).copied())
            .collect();
        let from_faults = implied_by_faults(trace, labels);
        let is_presumed_from_faults = from_faults.is_some();
        let implied = from_faults.unwrap_or_else(|| implied_wrong(trace, labels));
        let first_turns = features.speakers.turns.iter().map(|turns| turns[0]);
        let mut agents: Vec<_> = first_turns.map(|step| &trace.steps[step].agent).collect();
        let mut number = |name| {
            agents
                .iter()
                .position(|&known| known == name)
                .unwrap_or_else(|| {
                    agents.push(name);
                    agents.len() - 1
                })
        };
        let faults = labels.faults.as_ref().map(|faults| {
            let faults = faults.iter();
            faults
                .map(|fault| FaultLabel {
                    agent: number(&fault.agent),
                    failure: fault.failure,
                })
                .collect()
        });
        Self {
            group: trace
                .meta
                .group
                .as_ref()
                .map_or(features.identity.task, |group| fingerprint([group])),
            system: trace.meta.framework.clone(),
            source: source.file.clone(),
            outcome: trace.outcome,
            outside: None,
            labeller: labels
                .extra
                .get("by")
                .and_then(|by| by.as_str())
                .map(String::from),
            decisive: labels.decisive_step.map(|step| step.0),
            presumed_wrong: wrong
                .iter()
                .zip(implied)
                .map(|(stated, implied)| stated.or(implied))
                .collect(),
            is_presumed_from_faults,
            wrong,
            faults,
            features,
        }
    }

    pub fn scorer(&self) -> Scorer {
        OutsideBlame::scorer_of(self.outside.as_ref())
    }

    pub fn case(&self, blame: &[f64]) -> Case {
        Case {
            decisive: self.decisive.unwrap_or_default(),
            scored: Scored::new(blame, self.features.identity.run),
        }
    }

    /// The system's name up to its first hyphen. `tau-airline` and `tau-retail` are one agent in
    /// two settings, so leaving out only one of them would not test a new system.
    pub fn family(&self) -> &str {
        self.system_name().split('-').next().unwrap_or_default()
    }

    pub fn system_name(&self) -> &str {
        self.system.as_deref().unwrap_or("unnamed")
    }
}

/// Few runs have a verdict on each step, and those that do are all of one kind. These rules let
/// the risk model also learn from runs that only have an outcome or a decisive step.
fn implied_wrong(trace: &Trace, labels: &Labels) -> Vec<Option<bool>> {
    let mut implied = vec![None; trace.steps.len()];
    if let Some(decisive) = labels.decisive_step {
        implied[..decisive.0].fill(Some(false));
        implied[decisive.0] = Some(true);
        // The error was never repaired, so the run's last word carries it.
        let last_word = trace
            .steps
            .iter()
            .rposition(|step| step.kind == StepKind::Message);
        if let Some(last_word) = last_word.filter(|&step| step > decisive.0) {
            implied[last_word] = Some(true);
        }
    } else if trace.outcome == Outcome::Success && !labels.wrong.values().any(|&wrong| wrong) {
        implied.fill(Some(false));
    }
    implied
}

/// With nothing but its faulty agents known, their steps count as wrong and other models' as right.
fn implied_by_faults(trace: &Trace, labels: &Labels) -> Option<Vec<Option<bool>>> {
    let faults = labels
        .faults
        .as_ref()
        .filter(|_| labels.decisive_step.is_none() && labels.wrong.is_empty())?;
    let is_faulty = |agent: &String| faults.iter().any(|fault| fault.agent == *agent);
    Some(
        trace
            .steps
            .iter()
            .map(|step| step.kind.is_generated().then(|| is_faulty(&step.agent)))
            .collect(),
    )
}

pub fn describe(examples: &[&Example]) -> TrainingData {
    let mut data = TrainingData::default();
    for example in examples {
        let labeller = example.labeller.as_deref().unwrap_or("unstated");
        *data
            .runs_by_system
            .entry(example.system_name().into())
            .or_default() += 1;
        *data.runs_by_labeller.entry(labeller.into()).or_default() += 1;
    }
    data.seen = examples
        .iter()
        .map(|example| example.features.identity)
        .collect();
    data
}
