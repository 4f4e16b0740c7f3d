// Runs on the audio thread, and hands every block of the microphone's samples to recorder.js.

registerProcessor(
  "capture",
  class extends AudioWorkletProcessor {
    process([channels]) {
      if (channels.length) this.port.postMessage(channels[0]);
      return true;
    }
  },
);
