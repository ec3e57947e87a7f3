//! Throwaway hosts with a real systemd, apt and private network.
