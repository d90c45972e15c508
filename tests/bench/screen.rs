//! Times the real program in a pty: `cargo bench --bench screen [-- FILE]`.
//!
//! Without a file it opens a 130-step run with 4 kB a step, made from the samples' text. It then
//! times keys while MiniLM keeps every core busy, if that is in `target/minilm`, and compares
//! `analyze` on 2,000 and 20,000 steps.
#![allow(clippy::unwrap_used, dead_code)]

#[path = "../it/pty.rs"]
mod pty;
#[path = "../it/support.rs"]
mod support;
mod usage;

use std::fs;
use std::io::{self, Read};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::json;

use pty::Terminal;
use support::{Sandbox, json_lines, repository};

const TRIALS: usize = 21;

fn long_run(sandbox: &Sandbox, length: usize, step_bytes: usize) -> String {
    let samples = [
        "refund-pipeline.json",
        "research-hierarchy.json",
        "sales-groupchat.json",
        "migration-long.jsonl",
    ];
    let runs = json_lines(
        sandbox
            .tracedbg()
            .arg("convert")
            .args(samples.map(|file| repository("sample_traces").join(file))),
    );
    let steps = runs.iter().flat_map(|run| run["steps"].as_array().unwrap());
    let mut texts = steps
        .map(|step| step["text"].as_str().unwrap())
        .cycle()
        .enumerate();
    let step = |n: usize| {
        let mut text = String::new();
        while let Some((count, part)) = texts.next().filter(|_| text.len() < step_bytes) {
            text += &format!("Note {count}.\n{part}\n");
        }
        json!({"agent": format!("agent {}", n % 5), "text": text})
    };
    let run = json!({"format": "tracedbg/1", "task": "Do all of it.", "steps": (0..length).map(step).collect::<Vec<_>>()});
    sandbox
        .write(&format!("long-{length}.json"), run.to_string())
        .to_str()
        .unwrap()
        .to_owned()
}

fn keys_under_load(sandbox: &Sandbox) {
    let (file, encoder) = (long_run(sandbox, 5_000, 1_000), repository("target/minilm"));
    if !encoder.exists() {
        return support::skip("keys under load, as MiniLM is absent");
    }
    let mut terminal =
        Terminal::tracedbg(sandbox, &[&file, "--encoder", encoder.to_str().unwrap()]);
    terminal.resize(160, 48).wait_for("minilm 1%");
    terminal.keys("g").wait_for(" 1/");
    let (start, used) = (Instant::now(), usage::cpu_seconds(terminal.pid()));
    let press = |step| {
        terminal.read_for(Duration::from_millis(20));
        let pressed = Instant::now();
        terminal.keys("j").wait_for(&format!(" {step}/"));
        pressed.elapsed().as_secs_f64() * 1e3
    };
    let mut times: Vec<_> = (2..502).map(press).collect();
    let cores = (usage::cpu_seconds(terminal.pid()) - used) / start.elapsed().as_secs_f64();
    let [median, p99] = [0.5, 0.99].map(|share| usage::quantile(&mut times, share));
    println!("key to frame, ms  median {median:.1}   p99 {p99:.1}   with {cores:.2} cores busy");
}

/// The two lengths take turns, since a shared machine's speed drifts.
fn scaling(sandbox: &Sandbox) {
    const LENGTHS: [usize; 2] = [2_000, 20_000];
    let files = LENGTHS.map(|length| long_run(sandbox, length, 1_000));
    let trial = |file: &String| {
        let start = Instant::now();
        let mut analyze = Command::new(support::BINARY);
        let analyze = analyze
            .env_clear()
            .envs(sandbox.environment())
            .args(["analyze", "--json", file])
            .stdout(Stdio::piped());
        let mut child = analyze.spawn().unwrap();
        // It waits on the full pipe, so its peak can still be read.
        let mut output = child.stdout.take().unwrap();
        output.read_exact(&mut [0]).unwrap();
        let peak = usage::megabytes(child.id(), "VmHWM");
        io::copy(&mut output, &mut io::sink()).unwrap();
        assert!(child.wait().unwrap().success());
        (start.elapsed().as_secs_f64(), peak)
    };
    let rounds: Vec<_> = (0..11).map(|_| files.each_ref().map(trial)).collect();
    for (at, length) in LENGTHS.into_iter().enumerate() {
        let (mut seconds, mut peaks): (Vec<_>, Vec<_>) =
            rounds.iter().map(|round| round[at]).unzip();
        let [least, median, most] = [0.0, 0.5, 1.0].map(|q| usage::quantile(&mut seconds, q));
        let peak = usage::quantile(&mut peaks, 0.5);
        println!(
            "analyze, {length} steps: median {median:.2} s ({least:.2} to {most:.2}), {peak:.0} MB"
        );
    }
}

fn main() {
    let sandbox = Sandbox::new();
    opening(&sandbox);
    keys_under_load(&sandbox);
    scaling(&sandbox);
}

fn opening(sandbox: &Sandbox) {
    let given = std::env::args()
        .skip(1)
        .find(|argument| !argument.starts_with("--"));
    let file = given.map_or_else(
        || long_run(sandbox, 130, 4_000),
        |file| fs::canonicalize(file).unwrap().display().to_string(),
    );
    let trial = |_| {
        let start = Instant::now();
        let mut terminal = Terminal::tracedbg(sandbox, &[&file]);
        let mut wait_for = |text| {
            terminal.wait_for(text);
            start.elapsed().as_secs_f64() * 1e3
        };
        let (first_frame, scores) = (wait_for("q quit"), wait_for("embedded"));
        // Walking the run loads the syntaxes, which count towards memory.
        terminal.keys("g").wait_for(" 1/");
        for step in 2..=20 {
            terminal.keys("j").wait_for(&format!(" {step}/"));
        }
        std::thread::sleep(Duration::from_millis(300));
        [
            first_frame,
            scores,
            usage::megabytes(terminal.pid(), "VmHWM"),
        ]
    };
    let trials: Vec<_> = (0..TRIALS).map(trial).collect();
    for (column, name) in ["first frame, ms", "scores, ms", "peak memory, MB"]
        .into_iter()
        .enumerate()
    {
        let mut values: Vec<_> = trials.iter().map(|trial| trial[column]).collect();
        values.sort_by(f64::total_cmp);
        println!(
            "{name:16} median {:6.1}   range {:.1} to {:.1}",
            values[TRIALS / 2],
            values[0],
            values[TRIALS - 1]
        );
    }
}
