// Each page has `show(route)`, and perhaps `tools()` and `showOne(route)`. All load at the start:
// a browser never retries an import that failed while the gateway was restarting.

export * as approvals from "./pages/approvals.js";
export * as audit from "./pages/audit.js";
export * as dead from "./pages/dead.js";
export * as overview from "./pages/overview.js";
export * as pairing from "./pages/pairing.js";
export * as peers from "./pages/peers.js";
export * as roles from "./pages/roles.js";
export * as schedules from "./pages/schedules.js";
export * as turns from "./pages/turns.js";
export * as usage from "./pages/usage.js";
export * as workflows from "./pages/workflows.js";
