//! `tracedbg analyze`.

use std::num::NonZero;
use std::str::FromStr;

use clap::Args;
use rayon::prelude::*;

use super::batches::for_each_batch;
use super::fail_on::Condition;
use super::inputs::{Inputs, without_skipped};
use super::{Completion, report, stdout};
use crate::analyze::{Analyzer, Settings, UNWATCHED};
use crate::export::Analysis;
use crate::export::summary::Summary;
use crate::graph::RunGraph;
use crate::scan::Item;
use crate::text::count;
use crate::triage::Digest;

#[derive(Args)]
pub struct AnalyzeArgs {
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    output: Output,
    /// Analyse only every Nth run, starting with the Ith, counted from 0
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
}

#[derive(Args, Default)]
pub struct Output {
    /// Print one tracedbg-analysis/1 line for each run, or the summary as JSON
    #[arg(long)]
    json: bool,
    /// Group the runs by cause, instead of printing each
    #[arg(long)]
    summary: bool,
    /// Print the summary as Markdown
    #[arg(long, requires = "summary", conflicts_with = "json")]
    markdown: bool,
    /// Exit with status 3 if a run meets any of these: failure, finding, infrastructure, warning,
    /// risk=0.9, a finding such as rate_limit, a failure type such as FM-2.6
    #[arg(long, value_name = "CONDITION", value_delimiter = ',')]
    fail_on: Vec<Condition>,
}

#[derive(Clone, Copy)]
struct Shard {
    index: usize,
    of: NonZero<usize>,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = |(index, of): (&str, &str)| {
            let (index, of) = (index.parse().ok()?, of.parse::<NonZero<usize>>().ok()?);
            (index < of.get()).then_some(Self { index, of })
        };
        (text.split_once('/').and_then(parse)).ok_or("expected I/N with I below N, such as 0/4")
    }
}

pub fn run(args: &AnalyzeArgs, settings: &Settings) -> anyhow::Result<Completion> {
    let (first, stride) = args.shard.map_or((0, 1), |s| (s.index, s.of.get()));
    let items = args.inputs.scan().skip(first).step_by(stride);
    print(items, &args.output, settings)
}

/// What is kept of a run once it has been analysed.
struct Rendered {
    text: String,
    digest: Option<Digest>,
    meets_condition: bool,
}

pub fn print(
    items: impl Iterator<Item = Item>,
    output: &Output,
    settings: &Settings,
) -> anyhow::Result<Completion> {
    let analyzer = Analyzer::new(settings)?;
    let (mut unreadable, mut skipped) = (Vec::new(), 0);
    let items = items.inspect(|item| match item {
        Item::Run(_) => {}
        Item::Unreadable(error) => unreadable.push(error.to_string()),
        Item::Skipped(_) => skipped += 1,
    });
    let (mut digests, mut meeting) = (Vec::new(), 0);
    let completion = for_each_batch(without_skipped(items), |runs| {
        let graphs = RunGraph::of_all(runs);
        let traces: Vec<_> = runs.iter().map(|run| &*run.trace).zip(&graphs).collect();
        let verdicts = analyzer.analyze_all(&traces, UNWATCHED)?;
        let rendered = (runs, &graphs, verdicts)
            .into_par_iter()
            .map(|(run, graph, verdict)| {
                output.render(&Analysis {
                    run,
                    graph,
                    verdict: &verdict,
                })
            });
        let mut text = String::new();
        for run in rendered.collect::<anyhow::Result<Vec<_>>>()? {
            text += &run.text;
            digests.extend(run.digest);
            meeting += usize::from(run.meets_condition);
        }
        Ok(stdout::write_whole(&text)?)
    })?;
    if output.summary {
        let summary = Summary::new(&digests, &unreadable, skipped);
        stdout::write_whole(&match (output.json, output.markdown) {
            (true, _) => summary.json()?,
            (_, true) => summary.markdown(),
            _ => summary.text(),
        })?;
    }
    if meeting > 0 {
        report(format_args!("{} met --fail-on", count(meeting, "run")));
    }
    Ok(match completion {
        Completion::Whole if meeting > 0 => Completion::ConditionMet,
        completion => completion,
    })
}

impl Output {
    fn render(&self, analysis: &Analysis) -> anyhow::Result<Rendered> {
        Ok(Rendered {
            text: match (self.summary, self.json) {
                (true, _) => String::new(),
                (_, true) => analysis.json()? + "\n",
                _ => analysis.table() + "\n\n",
            },
            digest: self
                .summary
                .then(|| Digest::of(analysis.run, analysis.graph, analysis.verdict)),
            meets_condition: self.fail_on.iter().any(|c| c.is_met(analysis)),
        })
    }
}
