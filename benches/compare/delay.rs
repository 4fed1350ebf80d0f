//! A TCP relay on loopback that makes every round trip longer, handshakes included.

use std::path::PathBuf;

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{
        TcpListener, TcpStream,
        tcp::{OwnedReadHalf, OwnedWriteHalf},
    },
    sync::mpsc,
    time::Instant,
};

use crate::support::*;

/// A kubeconfig for this user that leads through a new relay.
pub fn kubeconfig(cluster: &Cluster, user: &str, round_trip: Duration) -> PathBuf {
    let (listener, server) = (runtime().block_on(TcpListener::bind("127.0.0.1:0")).unwrap(), cluster.address());
    let address = format!("https://{}", listener.local_addr().unwrap());
    runtime().spawn(async move {
        while let Ok((near, _)) = listener.accept().await {
            let Ok(far) = TcpStream::connect(&server).await else { return };
            [&near, &far].iter().for_each(|stream| stream.set_nodelay(true).unwrap());
            let ((from_near, to_near), (from_far, to_far)) = (near.into_split(), far.into_split());
            tokio::spawn(relay(from_near, to_far, round_trip / 2));
            tokio::spawn(relay(from_far, to_near, round_trip / 2));
        }
    });
    cluster.kubeconfig_like(user, json!({ "server": address }), json!({}))
}

async fn relay(mut from: OwnedReadHalf, mut to: OwnedWriteHalf, delay: Duration) {
    let (sender, mut queue) = mpsc::unbounded_channel();
    let read = async move {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(size @ 1..) = from.read(&mut buffer).await {
            sender.send((Instant::now() + delay, buffer[..size].to_vec())).ok();
        }
    };
    let write = async move {
        while let Some((due, bytes)) = queue.recv().await {
            tokio::time::sleep_until(due).await;
            to.write_all(&bytes).await.ok();
        }
    };
    tokio::join!(read, write);
}
