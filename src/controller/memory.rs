//! An operator is idle for nearly all of its life, and should then be small.

/// Hands freed memory back to the system, which glibc does not do by itself.
pub fn trim() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes no pointer, and touches only memory that is free.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// A request's connections, with their buffers, are freed only a while after it has finished.
pub async fn keep_trimming() {
    loop {
        tokio::time::sleep(std::time::Duration::from_secs(60)).await;
        trim();
    }
}
