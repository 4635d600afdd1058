/// The process's peak resident bytes, on Linux.
pub fn peak_memory() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    Some(1024.0 * status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse::<f64>().ok()?)
}
