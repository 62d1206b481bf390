"""Forecasting and nowcasting: dated rows become series, and methods compete in a backtest."""
