// A socket to the gate, which carries a JSON value a line.
"use strict";

const { Socket } = require("node:net");
const { createInterface } = require("node:readline");

const kill = process.kill.bind(process, process.pid, "SIGKILL");
const { parse, stringify } = JSON;

class Line {
  /** @param {Socket} socket */
  constructor(socket) {
    this.socket = socket.on("error", kill);
    this.lines = createInterface({ input: socket })[Symbol.asyncIterator]();
  }

  /** @param {object} value */
  send(value) {
    this.socket.write(`${stringify(value)}\n`);
  }

  /**
   * The gate ends a process by closing its socket.
   * @returns {Promise<any>}
   */
  async receive() {
    const { done, value } = await this.lines.next();
    return done ? kill() : parse(value);
  }
}

/** @param {number} ticket */
function dial(ticket) {
  return new Socket().connect(`${process.env.LANDGATE_SOCKETS}/${ticket}`);
}

/**
 * Call the gate as the worker that it asked for under `ticket`.
 * @param {number} ticket
 */
function answer(ticket) {
  const line = new Line(dial(ticket));
  line.send({ pid: process.pid });
  return line;
}

/**
 * Tell the gate what there is to run, then start and stop workers for it until it is done.
 * @param {object} listing
 * @param {(file: number, ticket: number) => Promise<unknown>} start Settles when the worker ends.
 */
async function host(listing, start) {
  const line = new Line(new Socket({ fd: 0 }));
  line.send(listing);
  for (;;) {
    const { file, ticket, stop, end } = await line.receive();
    if (end) return line.socket.unref();
    if (stop) {
      try {
        process.kill(stop, "SIGKILL");
      } catch {
        // It has already ended.
      }
      continue;
    }
    // If the worker never called, the gate is still listening, and learns why.
    /** @param {any} [error] */
    const ended = (error) => {
      const cause = error?.errors?.[0] ?? error;
      const why = cause?.message ? `${cause.message} ${cause.cause?.message ?? ""}` : "";
      dial(ticket)
        .on("error", () => {})
        .end(`${stringify({ why })}\n`);
    };
    start(file, ticket).then(ended, ended);
  }
}

module.exports = { answer, host };
