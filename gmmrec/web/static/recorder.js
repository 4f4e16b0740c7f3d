// The microphone as a WAV file. MediaRecorder would give lossy WebM or MP4, which the server needs ffmpeg to read.

// What a browser does to improve a call also changes the voice.
const UNPROCESSED = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
const WAV_HEADER_BYTES = 44;

/**
 * Start recording. `onBlock` hears the seconds and bytes so far and the block's peak; `onLost` that the device is gone.
 * Resolves to a function that stops, releases the microphone and returns the file under the name that it is given.
 */
export async function startRecording(onBlock, onLost) {
  const stream = await navigator.mediaDevices.getUserMedia({ audio: UNPROCESSED });
  const context = new AudioContext();
  const release = () => {
    for (const track of stream.getTracks()) track.stop();
    context.close();
  };
  try {
    await context.audioWorklet.addModule("capture.js");
    const options = { channelCount: 1, channelCountMode: "explicit" };
    const capture = new AudioWorkletNode(context, "capture", options);
    const blocks = [];
    let count = 0;
    capture.port.onmessage = ({ data }) => {
      blocks.push(Int16Array.from(data, (sample) => Math.round(32767 * Math.max(-1, Math.min(1, sample)))));
      count += data.length;
      onBlock(count / context.sampleRate, WAV_HEADER_BYTES + 2 * count, Math.max(...data.map(Math.abs)));
    };
    stream.getTracks()[0].onended = onLost;
    context.createMediaStreamSource(stream).connect(capture).connect(context.destination); // It outputs silence.
    return (name) => {
      capture.port.onmessage = null;
      release();
      return new File([wavHeader(count, context.sampleRate), ...blocks], name, { type: "audio/wav" });
    };
  } catch (error) {
    release();
    throw error;
  }
}

/** For `count` 16-bit samples of one channel. */
function wavHeader(count, rate) {
  const sizes = (...values) => Uint32Array.from(values);
  const [pcm, channels, frameBytes, bits] = [1, 1, 2, 16];
  return new Blob([
    "RIFF", sizes(WAV_HEADER_BYTES - 8 + 2 * count), "WAVE",
    "fmt ", sizes(16), Uint16Array.of(pcm, channels), sizes(rate, rate * frameBytes), Uint16Array.of(frameBytes, bits),
    "data", sizes(2 * count),
  ]);
}
