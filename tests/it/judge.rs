//! The LLM judge, against a mock server.

use serde_json::{Value, json};

use crate::mock::Mock;
use crate::support::{Sandbox, json_lines};
use crate::synthetic::{labelled, likeliest, lines, run};

const KEY: &str = "opensesame";

impl Mock {
    fn command(&self, sandbox: &Sandbox, command_line: &str) -> assert_cmd::Command {
        let mut command = sandbox.tracedbg();
        command
            .env("TRACEDBG_JUDGE_KEY", KEY)
            .args(command_line.split(' '))
            .args(["--judge", &self.url, "--judge-model", "tiny"]);
        command
    }

    fn analyze(&self, sandbox: &Sandbox, flags: &str) -> Value {
        json_lines(&mut self.command(sandbox, &format!("analyze run.json --json{flags}"))).remove(0)
    }

    fn count(&self) -> usize {
        self.requests.lock().unwrap().len()
    }
}

fn says(content: impl ToString) -> Option<(u16, Value)> {
    Some((
        200,
        json!({"choices": [{"message": {"content": content.to_string()}}]}),
    ))
}

fn accuses(step: usize) -> Option<(u16, Value)> {
    says(json!({"suspects": [{"step": step, "probability": 1}]}))
}

fn sandbox() -> Sandbox {
    let (sandbox, mut run) = (Sandbox::new(), run("depot", 0));
    run["steps"][1]["text"] = format!("export KEY=sk-{}", "a1B2".repeat(8)).into();
    sandbox.write("run.json", run.to_string());
    sandbox
}

#[test]
fn a_direct_judge_gets_no_secrets_and_is_asked_once() {
    let (mock, sandbox) = (Mock::start(|_, _| accuses(6)), sandbox());
    let line = mock.analyze(&sandbox, "");
    assert_eq!(
        (likeliest(&line), &line["scorer"], &line["window"]["status"]),
        (6, &json!("judge tiny (direct)"), &json!("estimated"))
    );
    assert_eq!((mock.analyze(&sandbox, ""), mock.count()), (line, 1));

    let (head, body) = mock.requests.lock().unwrap().remove(0);
    assert!(
        head.starts_with("POST /v1/chat/completions ") && head.contains(&format!("Bearer {KEY}"))
    );
    assert!(
        body["model"] == "tiny"
            && body.to_string().contains("KEY=[REDACTED]")
            && !body.to_string().contains("a1B2")
    );
    let cached = std::fs::read_dir(sandbox.path().join(".cache/tracedbg/judge-1"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap();
    serde_json::from_slice::<Vec<f64>>(&std::fs::read(cached.path()).unwrap()).unwrap();
}

#[test]
fn roles_are_averaged_and_logprobs_asked_step_by_step() {
    let roles = Mock::start(|number, _| accuses(if number == 0 { 2 } else { 7 }));
    let line = roles.analyze(&sandbox(), " --judge-mode multi-role");
    let blame = |step: usize| line["steps"][step]["blame"].as_f64().unwrap();
    assert!(
        roles.count() == 4 && ((blame(7) - blame(0)) / (blame(2) - blame(0)) - 3.0).abs() < 1e-3
    );

    let logprobs = Mock::start(|_, body| {
        let yes = if body.to_string().contains("Is step 4 ") {
            -0.1
        } else {
            -4.0
        };
        let top = json!([{"token": "Yes", "logprob": yes}, {"token": "No", "logprob": -1.0}]);
        Some((
            200,
            json!({"choices": [{"logprobs": {"content": [{"top_logprobs": top}]}}]}),
        ))
    });
    assert_eq!(
        (
            likeliest(&logprobs.analyze(&sandbox(), " --judge-mode logprob")),
            logprobs.count()
        ),
        (4, 10)
    );
}

#[test]
fn a_busy_or_older_server_is_asked_again() {
    let mock = Mock::start(|number, body| match number {
        0 => Some((429, json!({}))),
        _ if body.get("response_format").is_some() => Some((400, json!({}))),
        _ => accuses(3),
    });
    assert_eq!(
        (likeliest(&mock.analyze(&sandbox(), "")), mock.count()),
        (3, 3)
    );
}

#[test]
fn every_failure_falls_back_to_the_local_score_with_a_warning_that_hides_the_key() {
    let sandbox = sandbox();
    let local = json_lines(sandbox.tracedbg().args(["analyze", "--json", "run.json"])).remove(0);
    for (answer, reason) in [
        (None, "no reply within"),
        (Some((429, json!({}))), "HTTP 429"),
        (
            Some((401, json!({"error": {"message": format!("bad key {KEY}")}}))),
            "HTTP 401 (bad key [key])",
        ),
        (says("I like turtles."), "names no suspects"),
        (accuses(99), "step 99"),
    ] {
        let flags = if answer.is_none() {
            " --judge-timeout 1"
        } else {
            ""
        };
        let line = Mock::start(move |_, _| answer.clone()).analyze(&sandbox, flags);
        assert_eq!(
            [&line["steps"], &line["window"], &line["scorer"]],
            [&local["steps"], &local["window"], &local["scorer"]]
        );
        assert!(
            line["warnings"][0].as_str().unwrap().contains(reason),
            "{}",
            line["warnings"]
        );
    }
}

#[test]
fn the_judge_has_a_calibration_of_its_own() {
    let (mock, sandbox) = (Mock::start(|_, _| accuses(5)), sandbox());
    sandbox.write(
        "labelled.jsonl",
        lines((1..9).map(|n| labelled("depot", n))),
    );
    mock.command(&sandbox, "calibrate labelled.jsonl --out mine")
        .assert()
        .success();
    assert_eq!(
        mock.analyze(&sandbox, " --model mine")["window"]["status"],
        "calibrated"
    );
    let local = json_lines(
        sandbox
            .tracedbg()
            .args(["analyze", "--json", "run.json", "--model", "mine"]),
    )
    .remove(0);
    assert_eq!(local["window"]["status"], "estimated");
    sandbox
        .tracedbg()
        .args(["analyze", "run.json", "--judge-model", "tiny"])
        .assert()
        .code(2);
}
