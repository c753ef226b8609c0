//! A sleep that is exact to the microsecond on Linux. tokio's own can be 2 ms late.

use std::time::{Duration, Instant};

/// Only this last part of a sleep uses the precise timer. The rest uses tokio's, which is cheaper
/// and needs no file descriptor.
const PRECISE_INTERVAL: Duration = Duration::from_millis(4);

#[derive(Default)]
pub struct PreciseTimer {
    exact: Option<exact::Timer>,
}

impl PreciseTimer {
    pub async fn sleep_until(&mut self, deadline: Instant) {
        if deadline <= Instant::now() {
            return;
        }
        if deadline > Instant::now() + PRECISE_INTERVAL {
            self.exact = None;
            tokio::time::sleep_until((deadline - PRECISE_INTERVAL).into()).await;
        }
        if self.exact.is_none() {
            self.exact = exact::Timer::new().ok();
        }
        let left = deadline.saturating_duration_since(Instant::now());
        let slept = match &self.exact {
            _ if left.is_zero() => true,
            Some(timer) => timer.sleep(left).await.is_ok(),
            None => false,
        };
        if !slept {
            tokio::time::sleep_until(deadline.into()).await;
        }
    }
}

#[cfg(target_os = "linux")]
mod exact {
    use std::{io, os::fd::OwnedFd, sync::LazyLock, time::Duration};

    use rustix::{
        process::{Resource, getrlimit},
        time::{
            Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, Timespec, timerfd_create,
            timerfd_settime,
        },
    };
    use tokio::{
        io::{Interest, unix::AsyncFd},
        sync::{Semaphore, SemaphorePermit},
    };

    /// Timers take at most an eighth of the process's file descriptors. Others use tokio's timer.
    static DESCRIPTORS: LazyLock<Semaphore> = LazyLock::new(|| {
        Semaphore::new(
            getrlimit(Resource::Nofile)
                .current
                .map_or(2_048, |files| (files / 8).min(2_048) as usize),
        )
    });

    pub struct Timer {
        timer: AsyncFd<OwnedFd>,
        _permit: SemaphorePermit<'static>,
    }

    impl Timer {
        #[expect(unsafe_code)]
        pub fn new() -> io::Result<Self> {
            let _permit = DESCRIPTORS.try_acquire().map_err(io::Error::other)?;
            let flags = TimerfdFlags::NONBLOCK | TimerfdFlags::CLOEXEC;
            let timer = timerfd_create(TimerfdClockId::Monotonic, flags)?;
            // SAFETY: an `OwnedFd` keeps its one descriptor open until it is dropped.
            let timer = unsafe { AsyncFd::register_with_interest(timer, Interest::READABLE) }?;
            Ok(Self { timer, _permit })
        }

        pub async fn sleep(&self, duration: Duration) -> io::Result<()> {
            let once = Itimerspec {
                it_interval: Timespec::default(),
                it_value: duration.try_into().map_err(io::Error::other)?,
            };
            timerfd_settime(&self.timer, TimerfdTimerFlags::empty(), &once)?;
            let expired = |timer: &OwnedFd| Ok(rustix::io::read(timer, &mut [0; 8])?);
            self.timer.async_io(Interest::READABLE, expired).await.map(drop)
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod exact {
    use std::{io, time::Duration};

    pub enum Timer {}

    impl Timer {
        pub fn new() -> io::Result<Self> {
            Err(io::ErrorKind::Unsupported.into())
        }

        pub async fn sleep(&self, _: Duration) -> io::Result<()> {
            match *self {}
        }
    }
}
