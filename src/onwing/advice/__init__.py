"""What an engineer is told: forecasts, and the rules behind them."""
