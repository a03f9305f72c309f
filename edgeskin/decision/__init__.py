"""What turns a network's logits into an answer: referral threshold and scope. No TensorFlow."""
