/** One of the pod's probes that sends data to the app. */
export interface Probe {
  /** Unset for an `exec` probe, which comes from inside the pod and may call any port. */
  readonly port?: number;
  /** Probes with one path send the same request. */
  readonly path: string;
  readonly periodMs: number;
}
