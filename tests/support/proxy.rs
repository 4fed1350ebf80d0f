//! Stands between the product and the real API server, and misbehaves on request.

use std::{
    io,
    path::PathBuf,
    process::Command,
    sync::{Arc, Mutex},
    time::Duration,
};

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use http::{Request, Response};
use http_body_util::{BodyExt, Full, StreamBody, combinators::UnsyncBoxBody};
use hyper::{
    body::{Frame, Incoming},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::{
    io::AsyncBufReadExt,
    net::TcpListener,
    sync::watch,
    task::{JoinHandle, JoinSet},
};
use tokio_util::io::StreamReader;

use super::{Api, Cluster, runtime, wait_until};

type Body = UnsyncBoxBody<Bytes, io::Error>;
type Rule = Box<dyn FnMut(&Passing) -> Option<Fault> + Send>;

#[derive(Clone)]
pub enum Fault {
    /// Answers with this code, and passes nothing on. A watch gets its 410 as an event.
    Refuse(u16),
    /// Answers 429, and asks for a pause of this many seconds.
    Throttle(u64),
    /// Answers with this code and body, and passes nothing on.
    Reply(u16, Bytes),
    /// Lets the call take effect, then drops the connection.
    LoseReply,
    /// Both: it hangs, and loses its reply once it is released.
    HangThenLoseReply,
    /// Drops the connection in the middle of the page, or of a watch's first event.
    Cut,
    Delay(Duration),
    /// Keeps the call back until [`Proxy::release`].
    Hang,
    /// Lets the call take effect and no later one, until a [`super::Supervisor`] has killed the process.
    Kill,
    Rewrite(Rewrite),
}

/// Sends this call in place of the product's, and edits the real server's reply.
#[derive(Clone)]
pub struct Rewrite {
    call: Passing,
    /// Gets the whole reply, or the object of each event of a watch.
    edit_reply: Arc<dyn Fn(&mut Value) + Send + Sync>,
}

/// A call on its way to the API server.
#[derive(Clone)]
pub struct Passing {
    pub method: String,
    pub path: String,
    pub query: String,
    pub body: String,
}

impl Passing {
    /// The fault that passes this call on, and edits its reply.
    pub fn with_reply_edited(&self, edit: impl Fn(&mut Value) + Send + Sync + 'static) -> Fault {
        Fault::Rewrite(Rewrite { call: self.clone(), edit_reply: Arc::new(edit) })
    }

    /// Such as `is("DELETE", "/widgets/a")`.
    pub fn is(&self, method: &str, path_end: &str) -> bool {
        self.method == method && self.path.ends_with(path_end)
    }

    pub fn is_watch(&self) -> bool {
        self.query.contains("watch=true")
    }

    /// Whether it stores something that a teardown depends on. The Lease and events keep their own time.
    pub fn is_write(&self) -> bool {
        let apart = [
            "/apis/authentication.k8s.io/",
            "/apis/authorization.k8s.io/",
            "/apis/coordination.k8s.io/",
            "/apis/events.k8s.io/",
        ];
        self.method != "GET" && !apart.iter().any(|prefix| self.path.starts_with(prefix))
    }
}

/// Serves plain HTTP on loopback, and calls the API server as one user.
pub struct Proxy {
    pub kubeconfig: PathBuf,
    shared: Arc<Shared>,
    server: JoinHandle<()>,
}

struct Shared {
    upstream: kube::Client,
    state: Mutex<State>,
    releases: watch::Sender<()>,
}

#[derive(Default)]
struct State {
    rule: Option<Rule>,
    faults: usize,
    is_shut: bool,
    wants_kill: bool,
}

impl Cluster {
    pub fn proxy(&self, user: &str) -> Proxy {
        let listener = runtime().block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let server = json!({"server": format!("http://{}", listener.local_addr().unwrap())});
        let upstream = Api::connect(&self.kubeconfig(user)).client;
        let shared = Arc::new(Shared { upstream, state: Mutex::default(), releases: watch::Sender::new(()) });
        Proxy {
            kubeconfig: self.kubeconfig_like(user, server, json!({})),
            server: runtime().spawn(serve(listener, shared.clone())),
            shared,
        }
    }
}

impl Proxy {
    /// Points a command at the proxy.
    pub fn route(&self, mut command: Command) -> Command {
        command.env("KUBECONFIG", &self.kubeconfig);
        command
    }

    /// From now on this decides the fate of each call, in place of any earlier rule.
    pub fn inject(&self, rule: impl FnMut(&Passing) -> Option<Fault> + Send + 'static) {
        let mut state = self.shared.state.lock().unwrap();
        state.rule = Some(Box::new(rule));
        state.faults = 0;
    }

    /// How many calls the latest rule has picked on.
    pub fn faults(&self) -> usize {
        self.shared.state.lock().unwrap().faults
    }

    /// How many calls hang that their caller still waits for.
    pub fn hanging(&self) -> usize {
        self.shared.releases.receiver_count()
    }

    /// Runs `start`, and returns once the product hangs in such a call, so that a test can win a race.
    #[track_caller]
    pub fn pause_at<T>(&self, method: &'static str, path_end: &str, start: impl FnOnce() -> T) -> T {
        let (what, path_end) = (format!("the product sends {method} {path_end}"), path_end.to_owned());
        self.inject(move |call| call.is(method, &path_end).then_some(Fault::Hang));
        let started = start();
        wait_until(&what, || self.faults() > 0);
        started
    }

    /// Drops the rule, and passes on the calls that hang.
    pub fn release(&self) {
        self.release_into(|_| None);
    }

    /// The same, with a rule for the calls that follow.
    pub fn release_into(&self, rule: impl FnMut(&Passing) -> Option<Fault> + Send + 'static) {
        self.inject(rule);
        self.shared.releases.send_replace(());
    }

    pub(super) fn is_shut(&self) -> bool {
        self.shared.state.lock().unwrap().is_shut
    }

    /// Calls `kill` if a [`Fault::Kill`] is due, and says whether it did.
    pub(super) fn kill_if_due(&self, kill: impl FnOnce()) -> bool {
        let mut state = self.shared.state.lock().unwrap();
        if state.wants_kill {
            kill();
            state.is_shut = false;
        }
        std::mem::take(&mut state.wants_kill)
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.server.abort();
    }
}

async fn serve(listener: TcpListener, shared: Arc<Shared>) {
    let mut connections = JoinSet::new();
    while let Ok((socket, _)) = listener.accept().await {
        socket.set_nodelay(true).ok();
        let shared = shared.clone();
        let service = service_fn(move |request| relay(shared.clone(), request));
        connections.spawn(http1::Builder::new().serve_connection(TokioIo::new(socket), service));
        while connections.try_join_next().is_some() {}
    }
}

/// An error drops the connection.
async fn relay(shared: Arc<Shared>, request: Request<Incoming>) -> io::Result<Response<Body>> {
    let (mut head, body) = request.into_parts();
    let mut body = body.collect().await.map_err(io::Error::other)?.to_bytes();
    let call = Passing {
        method: head.method.to_string(),
        path: head.uri.path().into(),
        query: head.uri.query().unwrap_or_default().into(),
        body: String::from_utf8_lossy(&body).into(),
    };
    let (fault, mut releases) = {
        let mut state = shared.state.lock().unwrap();
        let fault = state.judge(&call)?;
        let releases =
            matches!(fault, Some(Fault::Hang | Fault::HangThenLoseReply)).then(|| shared.releases.subscribe());
        (fault, releases)
    };
    match &fault {
        Some(Fault::Refuse(code)) => return Ok(refusal(*code, &call)),
        Some(Fault::Throttle(seconds)) => {
            let mut refusal = refusal(429, &call);
            refusal.headers_mut().insert("retry-after", (*seconds).into());
            return Ok(refusal);
        }
        Some(Fault::Reply(code, body)) => return Ok(answer(*code, body.clone())),
        Some(Fault::Delay(delay)) => tokio::time::sleep(*delay).await,
        Some(Fault::Hang | Fault::HangThenLoseReply) => releases.take().unwrap().changed().await.unwrap(),
        Some(Fault::Rewrite(Rewrite { call, .. })) => {
            head.uri = format!("{}?{}", call.path, call.query).parse().unwrap();
            head.headers.remove("content-length");
            body = call.body.clone().into();
        }
        _ => {}
    }

    head.headers.remove("host");
    let request = Request::from_parts(head, body.into());
    if matches!(fault, Some(Fault::Kill)) {
        // In a task of its own: this one is dropped if the caller is gone, which would leave the proxy shut.
        tokio::spawn(async move {
            shared.upstream.send(request).await.ok();
            shared.state.lock().unwrap().wants_kill = true;
        });
        return std::future::pending().await;
    }
    let reply = shared.upstream.send(request).await.map_err(io::Error::other);
    let reply = reply?.map(|body| body.map_err(io::Error::other).boxed_unsync());
    match fault {
        Some(Fault::LoseReply | Fault::HangThenLoseReply) => Err(io::ErrorKind::ConnectionReset.into()),
        Some(Fault::Cut) => Ok(reply.map(cut_short)),
        Some(Fault::Rewrite(rewrite)) => Ok(edited(reply, rewrite)),
        _ => Ok(reply),
    }
}

/// The API server writes each reply, and each event of a watch, as one line of JSON.
fn edited(mut reply: Response<Body>, rewrite: Rewrite) -> Response<Body> {
    reply.headers_mut().remove("content-length");
    reply.map(|body| {
        let lines = stream::try_unfold(StreamReader::new(body.into_data_stream()).lines(), |mut lines| async {
            Ok(lines.next_line().await?.map(|line| (line, lines)))
        });
        let frames = lines.map_ok(move |line| {
            let mut document: Value = serde_json::from_str(&line).unwrap_or(Value::String(line));
            let is_event = rewrite.call.is_watch() && document.get("object").is_some();
            (rewrite.edit_reply)(if is_event { &mut document["object"] } else { &mut document });
            Frame::data(Bytes::from(format!("{document}\n")))
        });
        BodyExt::boxed_unsync(StreamBody::new(frames))
    })
}

impl State {
    fn judge(&mut self, call: &Passing) -> io::Result<Option<Fault>> {
        if self.is_shut {
            return Err(io::ErrorKind::ConnectionReset.into());
        }
        let fault = self.rule.as_mut().and_then(|rule| rule(call));
        self.faults += usize::from(fault.is_some());
        self.is_shut = matches!(fault, Some(Fault::Kill));
        Ok(fault)
    }
}

fn cut_short(body: Body) -> Body {
    let half = body.into_data_stream().take(1).map_ok(|data| Frame::data(data.slice(..data.len() / 2)));
    let reset = stream::once(async {
        // Lets the half go out first.
        tokio::task::yield_now().await;
        Err(io::ErrorKind::ConnectionReset.into())
    });
    BodyExt::boxed_unsync(StreamBody::new(half.chain(reset)))
}

fn refusal(code: u16, call: &Passing) -> Response<Body> {
    let status =
        json!({"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": code, "message": "injected"});
    match code {
        410 if call.is_watch() => answer(200, format!("{}\n", json!({"type": "ERROR", "object": status})).into()),
        _ => answer(code, status.to_string().into()),
    }
}

fn answer(code: u16, body: Bytes) -> Response<Body> {
    let body = Full::new(body).map_err(io::Error::other).boxed_unsync();
    Response::builder().status(code).header("content-type", "application/json").body(body).unwrap()
}

/// A rule that fails one call in `one_in`, each in one of the ways that pass by themselves. The same
/// seed picks on the same calls, in whatever order concurrent ones arrive.
pub fn flaky(seed: u64, one_in: u8) -> impl FnMut(&Passing) -> Option<Fault> + Send {
    use std::hash::{DefaultHasher, Hash, Hasher};
    let mut dice = std::collections::HashMap::new();
    move |call| {
        let mut hasher = DefaultHasher::new();
        (seed, &call.method, &call.path).hash(&mut hasher);
        let dice = dice.entry(hasher.finish()).or_insert_with_key(|&key| fastrand::Rng::with_seed(key));
        if dice.u8(..one_in) > 0 {
            return (dice.u8(..20) == 0).then(|| Fault::Delay(Duration::from_millis(dice.u64(..200))));
        }
        let is_list = call.query.contains("limit=") || call.is_watch();
        Some(match dice.u8(..6) {
            0 => Fault::Refuse(429),
            1 => Fault::Refuse(500),
            2 => Fault::Refuse(503),
            3 if is_list => Fault::Refuse(410),
            4 => Fault::Cut,
            _ => Fault::LoseReply,
        })
    }
}
