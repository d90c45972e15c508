//! Who read whose output: the run as a DAG.
//!
//! Every edge points from an earlier step to a later one, so step order is a topological order.

mod infer;
pub mod lanes;
pub mod pairs;

use petgraph::Direction;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;
use rayon::prelude::*;

use crate::trace::{Run, StepIx, Trace};

/// An edge's position in [`RunGraph::edges`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct EdgeIx(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    /// The log names the sender.
    Stated,
    Inferred,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edge {
    pub ix: EdgeIx,
    pub from: StepIx,
    pub to: StepIx,
    pub basis: Basis,
}

#[derive(Clone, Debug)]
pub struct RunGraph(DiGraph<(), Basis>);

impl RunGraph {
    pub fn of(trace: &Trace) -> Self {
        let mut graph = DiGraph::new();
        let nodes: Vec<_> = trace.steps.iter().map(|_| graph.add_node(())).collect();
        let all_stated = trace.steps.iter().all(|step| step.parents.is_some());
        let mut guesses = (!all_stated)
            .then(|| infer::parents(trace))
            .into_iter()
            .flatten();
        for (step, &node) in trace.steps.iter().zip(&nodes) {
            let guessed = guesses.next().unwrap_or_default();
            for parent in step.parents.as_ref().unwrap_or(&guessed) {
                let basis = match step.parents.is_none()
                    || step.inferred_parents.binary_search(parent).is_ok()
                {
                    true => Basis::Inferred,
                    false => Basis::Stated,
                };
                graph.add_edge(nodes[parent.0], node, basis);
            }
        }
        Self(graph)
    }

    pub fn of_all(runs: &[Run]) -> Vec<Self> {
        runs.par_iter().map(|run| Self::of(&run.trace)).collect()
    }

    /// The graph of `rows` that each stand for several steps. An edge that would not point
    /// forwards is left out.
    pub fn merged(&self, rows: usize, row_of: impl Fn(StepIx) -> usize) -> Self {
        let mut graph = DiGraph::new();
        let nodes: Vec<_> = (0..rows).map(|_| graph.add_node(())).collect();
        let edges = self
            .edges()
            .map(|edge| (row_of(edge.to), row_of(edge.from), edge.basis));
        let mut edges: Vec<_> = edges.filter(|(to, from, _)| from < to).collect();
        edges.sort_by_key(|&(to, from, basis)| (to, from, basis == Basis::Inferred));
        edges.dedup_by_key(|&mut (to, from, _)| (to, from));
        for (to, from, basis) in edges {
            graph.add_edge(nodes[from], nodes[to], basis);
        }
        Self(graph)
    }

    pub fn step_count(&self) -> usize {
        self.0.node_count()
    }

    /// Every edge, ordered by receiver and then by sender.
    pub fn edges(&self) -> impl ExactSizeIterator<Item = Edge> {
        self.0.edge_references().map(edge)
    }

    /// The edges into a step, by sender.
    pub fn inputs(&self, step: StepIx) -> Vec<Edge> {
        self.adjacent(step, Direction::Incoming)
    }

    /// The edges out of a step, by receiver.
    pub fn outputs(&self, step: StepIx) -> Vec<Edge> {
        self.adjacent(step, Direction::Outgoing)
    }

    fn adjacent(&self, step: StepIx, direction: Direction) -> Vec<Edge> {
        let edges = self.0.edges_directed(NodeIndex::new(step.0), direction);
        let mut edges: Vec<_> = edges.map(edge).collect();
        edges.sort_by_key(|edge| edge.ix);
        edges
    }
}

fn edge(reference: petgraph::graph::EdgeReference<Basis>) -> Edge {
    Edge {
        ix: EdgeIx(reference.id().index()),
        from: StepIx(reference.source().index()),
        to: StepIx(reference.target().index()),
        basis: *reference.weight(),
    }
}
