//! Checks the size that a request announces, before any of it is kept.

use std::{
    pin::Pin,
    task::{Context, Poll, ready},
};

use bytes::Bytes;
use http_body::{Body, Frame};
use hyper::body::Incoming;
use tonic::Status;

use crate::domain::{error::Result, limits};

/// A gRPC message starts with a compression flag and its length.
const PREFIX: usize = 5;

pub struct RequestBody {
    incoming: Incoming,
    prefix: [u8; PREFIX],
    seen: usize,
}

impl RequestBody {
    pub fn new(incoming: Incoming) -> Self {
        Self { incoming, prefix: [0; PREFIX], seen: 0 }
    }

    fn check(&mut self, chunk: &[u8]) -> Result<()> {
        if self.seen < PREFIX {
            let taken = chunk.len().min(PREFIX - self.seen);
            self.prefix[self.seen..][..taken].copy_from_slice(&chunk[..taken]);
            self.seen += taken;
            if self.seen == PREFIX {
                let [_, length @ ..] = self.prefix;
                let length = u32::from_be_bytes(length) as usize;
                limits::at_most("request", length, limits::REQUEST_BYTES, "bytes")?;
            }
        }
        Ok(())
    }
}

impl Body for RequestBody {
    type Data = Bytes;
    type Error = Status;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Status>>> {
        let frame = ready!(Pin::new(&mut self.incoming).poll_frame(context));
        Poll::Ready(frame.map(|frame| {
            let frame = frame.map_err(|error| Status::from_error(error.into()))?;
            self.check(frame.data_ref().map_or(&[], |chunk| chunk))?;
            Ok(frame)
        }))
    }
}
