//! An HTTP server that answers in JSON, on a port of the test's own.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::Value;

pub struct Mock {
    pub url: String,
    /// Each request's head and body.
    pub requests: Arc<Mutex<Vec<(String, Value)>>>,
}

impl Mock {
    /// `answer` gets the request's number and body. With `None` the server never replies.
    pub fn start(answer: impl Fn(usize, &Value) -> Option<(u16, Value)> + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            requests: Arc::default(),
        };
        let (requests, mut unanswered) = (mock.requests.clone(), Vec::new());
        thread::spawn(move || {
            for (number, stream) in listener.incoming().enumerate() {
                let (mut stream, mut head) = (BufReader::new(stream.unwrap()), String::new());
                while !head.ends_with("\r\n\r\n") && stream.read_line(&mut head).unwrap() > 0 {}
                let length = head.lines().find_map(|line| {
                    line.to_lowercase()
                        .strip_prefix("content-length: ")?
                        .parse()
                        .ok()
                });
                let body = length.map_or(Value::Null, |length| {
                    serde_json::from_reader(stream.by_ref().take(length)).unwrap()
                });
                let reply = answer(number, &body);
                requests.lock().unwrap().push((head, body));
                match reply.map(|(status, reply)| (status, reply.to_string())) {
                    Some((status, reply)) => {
                        let head = format!(
                            "HTTP/1.1 {status} X\r\nconnection: close\r\nretry-after: 0\r\ncontent-length: {}",
                            reply.len()
                        );
                        write!(stream.get_mut(), "{head}\r\n\r\n{reply}").unwrap();
                    }
                    None => unanswered.push(stream),
                }
            }
        });
        mock
    }
}
